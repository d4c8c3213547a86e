#include "libkpmpi/base/clock.h"

#include <errno.h>
#include <string.h>

#include "libkpmpi/base/small_file.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

bool kp_clock_is_counter;
static kp_moment origin;

static bool counter_is_invariant(void) {
#if defined(__x86_64__)
  /* The kernel has compared the counters of all cores, and gives them up if they disagree. A guest
   * may prefer its hypervisor's clock while still listing the counter as sound. */
  char sources[256];
  if (kp_read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                         sources, sizeof sources) &&
      !strstr(sources, "tsc ")) {
    return false;
  }
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  return __get_cpuid(0x80000007, &a, &b, &c, &d) && (d & 1U << 8);
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

void kp_clock_start(void) {
  kp_clock_is_counter = counter_is_invariant();
  origin = kp_clock_now();
}

uint64_t kp_clock_ns(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * KP_SECOND + (uint64_t)now.tv_nsec;
}

void kp_nap(uint64_t nanoseconds) {
  int saved = errno;
  struct timespec time = {(time_t)(nanoseconds / KP_SECOND), (long)(nanoseconds % KP_SECOND)};
  nanosleep(&time, NULL);
  errno = saved;
}

kp_moment kp_clock_now(void) {
  kp_moment best = {0};
  uint64_t narrowest = UINT64_MAX;
  /* The thread may be preempted between two readings; the tightest of a few tries was not. */
  for (int i = 0; i < 4; i++) {
    uint64_t before = kp_ticks();
    uint64_t monotonic = kp_clock_ns(CLOCK_MONOTONIC);
    uint64_t real = kp_clock_ns(CLOCK_REALTIME);
    uint64_t after = kp_ticks();
    if (after - before < narrowest) {
      narrowest = after - before;
      best = (kp_moment){kp_clock_is_counter ? after : monotonic, monotonic, real};
    }
  }
  return best;
}

kp_moment kp_clock_origin(void) { return origin; }

uint64_t kp_clock_rate(kp_moment now) {
  if (!kp_clock_is_counter || now.ticks <= origin.ticks) {
    return UINT64_C(1) << 48;
  }
  return (uint64_t)(((unsigned __int128)(now.monotonic_ns - origin.monotonic_ns) << 48) /
                    (now.ticks - origin.ticks));
}
