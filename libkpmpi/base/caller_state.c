#include "libkpmpi/base/caller_state.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

/* Every call of the loader discards the thread's pending dlerror, and no function sets one. From
 * 2.34 on, glibc keeps it behind one thread-local pointer, which lies at the same distance from
 * errno in every thread. This is that distance, or 0 with another C library. */
static uintptr_t loader_error_offset;

/* The dlopen that loads this library discards a pending error anyway. */
__attribute__((constructor)) static void find_loader_error(void) {
  void *place = dlsym(RTLD_DEFAULT, "__libc_dlerror_result");
  if (place) {
    loader_error_offset = (uintptr_t)place - (uintptr_t)&errno;
  } else {
    dlerror();
  }
}

static void **loader_error(void) { return (void **)((uintptr_t)&errno + loader_error_offset); }

kp_caller_state kp_caller_state_save(void) {
  kp_caller_state caller = {.error_number = errno};
  fegetenv(&caller.floating_point);
  fesetenv(FE_DFL_ENV);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancel_state);
  if (loader_error_offset) {
    caller.loader_error = *loader_error();
    *loader_error() = NULL;
  }
  return caller;
}

void kp_caller_state_restore(const kp_caller_state *caller) {
  if (loader_error_offset) {
    /* An error of the tool's own: one call returns its text, and the next frees it. */
    while (*loader_error() && dlerror()) {
    }
    *loader_error() = caller->loader_error;
  }
  pthread_setcancelstate(caller->cancel_state, NULL);
  fesetenv(&caller->floating_point);
  errno = caller->error_number;
}
