/* Reading a clock. */
#ifndef KP_SECONDS_H
#define KP_SECONDS_H

#include <time.h>

/* What that clock shows, in seconds. */
static inline double kp_seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
