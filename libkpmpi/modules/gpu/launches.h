/* Remembers which node made each launch until the device reports it, in a table of fixed size. Some
 * launches are never reported, so new ones take the place of old ones: first of those that have
 * been reported, then of the oldest. Any thread may use it, without a lock. All zeros is empty. */
#ifndef KP_GPU_LAUNCHES_H
#define KP_GPU_LAUNCHES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { KP_LAUNCH_SET_BITS = 15, KP_LAUNCH_WAYS = 8 };

typedef struct {
  _Atomic uint64_t sets[1 << KP_LAUNCH_SET_BITS][KP_LAUNCH_WAYS];
} kp_launches;

/* A launch is expendable from the start, after its first report, or only once it is the oldest. */
typedef enum { KP_NO_REPORT_DUE, KP_ONE_REPORT_DUE, KP_SEVERAL_REPORTS_DUE } kp_reports_due;

/* `origin` is any number below 2^29, such as the id of a node. */
void kp_launches_note(kp_launches *launches, uint32_t launch, uint32_t origin, kp_reports_due due);

/* Finds the origin of a launch that the device has reported. False if it is not known. */
bool kp_launches_resolve(kp_launches *launches, uint32_t launch, uint32_t *origin);

#endif
