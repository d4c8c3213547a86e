/* Resolves the stacks in a profile (KP_NODE_SITE, KP_ALLOC_SITE and the tables of
 * formats/model/samples.h) to functions and source lines. It reads the recorded binaries, or the
 * names that a JSON report has kept. */
#ifndef KP_SITES_H
#define KP_SITES_H

#include "formats/base/json_writer.h"
#include "formats/model/profile.h"
#include "formats/model/stack.h"

typedef struct kp_sites kp_sites;

/* Returns a resolver, which the caller closes and the profile must outlive. It is cheap, since
 * binaries are opened when first needed. The other functions take NULL as one that knows nothing.
 */
kp_sites *kp_sites_open(const kp_profile *profile);
void kp_sites_close(kp_sites *sites);

/* The frames of a stored stack, which has none if nothing is known. Asking again costs little. */
kp_stack kp_sites_stack(kp_sites *sites, const char *backtrace);

/* Sets `site` to the line that stands for a stored backtrace: its first frame outside the runtimes,
 * or the caller of that frame if it is a wrapper. Returns false if nothing is known. */
bool kp_sites_resolve(kp_sites *sites, const char *backtrace, kp_site *site);

/* Adds "function", "file" and "line" to the object that is open. */
void kp_json_site_members(kp_json *json, const kp_site *site);

/* Adds the member "site" to the object that is open, if anything is known. */
void kp_json_site(kp_json *json, kp_sites *sites, const char *backtrace);

/* Adds the list "frames", with the names of every address in the profile's stacks, unless there is
 * none. A profile that is read from the report then needs no binaries. */
void kp_json_frames(kp_json *json, kp_sites *sites);

#endif
