/* Resolves the backtraces in a profile (KP_NODE_SITE, KP_ALLOC_SITE) to source lines. */
#ifndef KP_SITES_H
#define KP_SITES_H

#include "formats/base/json_writer.h"
#include "formats/model/profile.h"

/* The texts belong to the resolver. */
typedef struct {
  const char *function; /* or "module+0xoffset" where the binary is missing or rebuilt */
  const char *file;     /* NULL without debug information */
  uint32_t line;        /* 0 without debug information */
} kp_site;

typedef struct kp_sites kp_sites;

/* Returns a resolver, which the caller closes and the profile must outlive. It is cheap, since
 * binaries are opened when first needed. The other functions take NULL as one that knows nothing.
 */
kp_sites *kp_sites_open(const kp_profile *profile);
void kp_sites_close(kp_sites *sites);

/* Sets `site` to the first frame of a stored backtrace that is outside Kokkos and the standard
 * library. Returns false if nothing is known. */
bool kp_sites_resolve(kp_sites *sites, const char *backtrace, kp_site *site);

/* Adds the member "site" to the object that is open, if anything is known. */
void kp_json_site(kp_json *json, kp_sites *sites, const char *backtrace);

#endif
