/* Turns .kpt chunks into a profile of the model, trusting none of them. The caller frees the
 * profile. Errors give the cause; the caller adds the file's name. */
#ifndef KP_DECODE_H
#define KP_DECODE_H

#include "formats/kpt/scan.h"

/* Decodes an entry that kp_scan found in `data`. One rank's profile comes back with its labels
 * demangled, equal paths joined and derived metrics filled in. Without its commit chunk it holds
 * what was intact, and is marked KP_RUN_DAMAGED. NULL on error.
 *
 * Takes `spare`, which may be NULL, as kp_profile_renew does: the rank before saves much work. */
kp_profile *kp_profile_decode(const uint8_t *data, const kp_entry *entry, kp_profile *spare,
                              kp_error *error);

/* For bytes that must be exactly one whole profile, such as a message of the reduction. */
kp_profile *kp_profile_decode_whole(const uint8_t *data, size_t size, kp_profile *spare,
                                    kp_error *error);

#endif
