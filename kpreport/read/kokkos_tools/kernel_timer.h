/* Reads what the simple kernel timer of kokkos-tools writes for one process. Each function fills a
 * new profile of one rank; `path` gives the host and pid. Errors give the cause alone. */
#ifndef KP_KERNEL_TIMER_H
#define KP_KERNEL_TIMER_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

#define KP_TIMER_JSON_KEY "kokkos-kernel-data"

/* A .dat has no signature, so this goes by whether its start is consistent. */
bool kp_is_timer_dat(const uint8_t *data, size_t size);

bool kp_read_timer_dat(kp_profile *profile, const uint8_t *data, size_t size, const char *path,
                       kp_error *error);
bool kp_read_timer_json(kp_profile *profile, kp_span text, const char *path, kp_error *error);

#endif
