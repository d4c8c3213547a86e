/* Reads what the simple kernel timer of kokkos-tools writes for a process, and what its programs
 * kp_reader and kp_json_writer make of that. */
#ifndef KP_KERNEL_TIMER_H
#define KP_KERNEL_TIMER_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

/* The JSON that the timer wrote until 2026 has all its members under the first key. Its JSON since
 * then, and that of kp_json_writer, has them at the top, the second key among them. */
#define KP_TIMER_WRAPPED_KEY "kokkos-kernel-data"
#define KP_TIMER_WALL_KEY "total-app-time"

/* A .dat has no signature, so this goes by whether its start is consistent. */
bool kp_is_timer_dat(const uint8_t *data, size_t size);
bool kp_has_timer_table(kp_span text);

/* Whether the file is named as the timer names that of a process, HOST-PID.json. */
bool kp_is_named_by_timer(const char *path);

/* The rank that a JSON file of the timer states, as those until 2024 do; otherwise KP_NONE. */
uint32_t kp_timer_stated_rank(kp_span text);

/* Each fills a new profile, or returns false with the cause. `path` gives the host and the pid. */
bool kp_read_timer_dat(kp_profile *profile, const uint8_t *data, size_t size, const char *path,
                       kp_error *error);
bool kp_read_timer_json(kp_profile *profile, kp_span text, const char *path, kp_error *error);

/* The tables in a job's log, which may be those of several ranks, as kp_read_job_log reads them. */
kp_profile *kp_read_timer_log(kp_span text, const kp_head *head, kp_error *error);

#endif
