#include "libkpmpi/base/worker.h"

#include <signal.h>

bool kp_worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument) {
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  bool started = pthread_create(thread, NULL, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  if (started) {
    pthread_setname_np(*thread, name);
  }
  return started;
}
