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

#ifdef __x86_64__
/* fegetenv and fesetenv would add much to the cost of a new call path, and only for the sake of the
 * x87 unit, which most programs leave as it starts. Then the SSE unit's one register is enough. */
enum { X87_DEFAULT = 0x37f, X87_FLAGS = 0xff, SSE_DEFAULT = 0x1f80 };

static bool x87_is_untouched(void) {
  uint16_t control;
  uint16_t status;
  __asm__ volatile("fnstcw %0; fnstsw %1" : "=m"(control), "=m"(status));
  return control == X87_DEFAULT && !(status & X87_FLAGS);
}
#endif

static void save_floating_point(kp_caller_state *caller) {
#ifdef __x86_64__
  if (x87_is_untouched()) {
    caller->is_sse_only = true;
    caller->sse_register = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(SSE_DEFAULT);
    return;
  }
#endif
  fegetenv(&caller->floating_point);
  fesetenv(FE_DFL_ENV);
}

static void restore_floating_point(const kp_caller_state *caller) {
#ifdef __x86_64__
  if (caller->is_sse_only) {
    if (!x87_is_untouched()) {
      fesetenv(FE_DFL_ENV);
    }
    __builtin_ia32_ldmxcsr(caller->sse_register);
    return;
  }
#endif
  fesetenv(&caller->floating_point);
}

kp_caller_state kp_caller_state_save(void) {
  kp_caller_state caller = {.error_number = errno};
  save_floating_point(&caller);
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
  restore_floating_point(caller);
  errno = caller->error_number;
}
