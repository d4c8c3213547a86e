#include "libkpmpi/sites/unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <libunwind.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/lock.h"

#define LIBRARY "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)

typedef int trace_function(void **frames, int limit);

typedef struct {
  trace_function *trace;
  unw_accessors_t *(*get_accessors)(unw_addr_space_t space);
  const unw_addr_space_t *space;
} entry_points;

static kp_lock lock;
static atomic_bool tried;
static trace_function *trace;

/* The kernel reads the mask before it looks at `how`, which is invalid, so nothing changes. */
static bool is_readable(unw_word_t address) {
  return address != 0 &&
         (syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) == 0 || errno != EFAULT);
}

__attribute__((no_sanitize("address", "thread"))) static int
access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
              void *argument) {
  (void)space;
  (void)argument;
  typedef unw_word_t unaligned_word __attribute__((aligned(1)));
  if (write) {
    *(unaligned_word *)address = *value;
  } else if (is_readable(address)) {
    *value = *(const unaligned_word *)address;
  } else {
    return -UNW_EINVAL;
  }
  return 0;
}

static bool is_probing_pipe(const int ends[2]) {
  struct stat files[2];
  for (int i = 0; i < 2; i++) {
    if (fstat(ends[i], &files[i]) != 0 || !S_ISFIFO(files[i].st_mode) ||
        !(fcntl(ends[i], F_GETFL) & O_NONBLOCK)) {
      return false;
    }
  }
  return files[0].st_ino == files[1].st_ino;
}

/* libunwind tests addresses by writing them to a pipe that it opens on the lowest free descriptors
 * and keeps. That pipe can become a closed stdout; and once the application has closed and reused
 * its numbers, libunwind reads, writes and closes the application's files. So it gets another test,
 * and loses the pipe. */
static bool take_pipe_away(const entry_points *library) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return false;
  }
  close(ends[0]);
  close(ends[1]);
  library->get_accessors(*library->space)->access_mem = access_memory;
  if (is_probing_pipe(ends)) {
    close(ends[0]);
    close(ends[1]);
  }
  return true;
}

/* Opened globally, the library's _Unwind_* could take over C++ exceptions. */
static bool open_library(entry_points *library) {
  void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  if (handle && (library->trace = dlsym(handle, "unw_backtrace")) &&
      (library->get_accessors = dlsym(handle, SYMBOL(unw_get_accessors))) &&
      (library->space = dlsym(handle, SYMBOL(unw_local_addr_space)))) {
    return true;
  }
  dlerror();
  return false;
}

bool kp_unwinder_ready(void) {
  if (!atomic_load_explicit(&tried, memory_order_acquire)) {
    /* Not under the lock: another thread may come to a hook while it holds the loader's. */
    entry_points library;
    bool opened = open_library(&library);
    kp_lock_take(&lock);
    if (!KP_LOAD(tried)) {
      trace = opened && take_pipe_away(&library) ? library.trace : NULL;
      atomic_store_explicit(&tried, true, memory_order_release);
    }
    kp_lock_drop(&lock);
  }
  return trace != NULL;
}

int kp_unwind(void **frames, int limit, bool code_unloaded) {
  /* libunwind's thread-local data is allocated at its first use, and the loader ends the process if
   * that fails. */
  void *volatile room = malloc(256);
  if (!room) {
    return 0;
  }
  free(room);
  /* libunwind remembers frame layouts by address for ever, and trusts them. */
  return code_unloaded ? backtrace(frames, limit) : trace(frames, limit);
}
