#include "libkpmpi/base/worker.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "libkpmpi/base/seccomp.h"

/* What glibc gives a thread when the stack has no limit. Otherwise it would give as much as that
 * limit, which the job could miss under a limit on its address space. */
enum { STACK_SIZE = 2 << 20 };

/* The program's thread-local variables come out of each thread's stack. */
static int add_thread_locals(struct dl_phdr_info *info, size_t size, void *total) {
  (void)size;
  for (size_t i = 0; i < info->dlpi_phnum; i++) {
    if (info->dlpi_phdr[i].p_type == PT_TLS) {
      *(size_t *)total += info->dlpi_phdr[i].p_memsz + info->dlpi_phdr[i].p_align;
    }
  }
  return 0;
}

bool kp_worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument) {
  size_t stack_size = STACK_SIZE;
  dl_iterate_phdr(add_thread_locals, &stack_size);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  bool started = pthread_create(thread, &attributes, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  pthread_attr_destroy(&attributes);
  if (started) {
    pthread_setname_np(*thread, name);
  }
  return started;
}

void kp_worker_leave_descriptors(void) {
  /* ThreadSanitizer knows of one table only, and would take this thread's third file for stderr. */
#ifndef __SANITIZE_THREAD__
  enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2 };
  /* Where the C library is too old to know the call, a seccomp filter may be so too, and kill. */
  if (strverscmp(gnu_get_libc_version(), "2.34") >= 0 || !kp_is_under_seccomp()) {
    syscall(CLOSE_RANGE_CALL, 0U, ~0U, UNSHARE_FIRST);
  }
#endif
}
