/* A stretch of the time axis that a run's ranks share, as --from and --to give it. */
#ifndef KP_WINDOW_H
#define KP_WINDOW_H

#include <stdint.h>

/* Nanoseconds since the first rank started; both ends are inside. */
typedef struct {
  uint64_t from;
  uint64_t to;
} kp_window;

#define KP_ALL_TIME ((kp_window){0, UINT64_MAX})

#endif
