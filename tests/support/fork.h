/* fork for the test programs. The allocator of GCC's AddressSanitizer, unlike glibc's, stays locked
 * in a child if another thread was inside it, so a sanitized program first lets those settle. */
#ifndef KP_FORK_H
#define KP_FORK_H

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

/* The caller is one of them. */
static inline int threads_awake(void) {
  glob_t threads;
  int awake = 0;
  if (glob("/proc/self/task/*/stat", GLOB_NOSORT, NULL, &threads) == 0) {
    for (size_t i = 0; i < threads.gl_pathc; i++) {
      char state = 'S';
      FILE *status = fopen(threads.gl_pathv[i], "re");
      if (status) {
        awake += fscanf(status, "%*d (%*[^)]) %c", &state) == 1 && state != 'S';
        fclose(status);
      }
    }
    globfree(&threads);
  }
  return awake;
}

static inline pid_t fork_for_test(void) {
#ifdef __SANITIZE_ADDRESS__
  for (int tries = 0; tries < 5000 && threads_awake() > 1; tries++) {
    usleep(1000);
  }
#endif
  return fork();
}

#endif
