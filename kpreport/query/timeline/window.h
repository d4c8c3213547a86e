/* --from and --to: a stretch of the time axis that a run's ranks share. */
#ifndef KP_WINDOW_H
#define KP_WINDOW_H

#include <stdint.h>

#include "kpreport/commands/cli/args.h"

extern const kp_option kp_window_options[];

/* Nanoseconds since the first rank started; both ends are inside. */
typedef struct {
  uint64_t from;
  uint64_t to;
} kp_window;

#define KP_ALL_TIME ((kp_window){0, UINT64_MAX})

/* False after printing an error. */
bool kp_window_parse(const kp_args *args, kp_window *window);

static inline bool kp_window_holds(kp_window window, uint64_t time) {
  return time >= window.from && time <= window.to;
}

/* Cuts a span down to the window. False if nothing of it is inside. */
bool kp_window_clip(kp_window window, uint64_t *start, uint64_t *end);

#endif
