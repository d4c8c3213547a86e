#include "libkpmpi/modules/sites/unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libunwind.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/lock.h"

#define LIBRARY "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)
#define READS_FOREIGN_FRAMES __attribute__((no_sanitize("address", "thread")))

/* Saving the registers is a function of libunwind's on x86-64, a macro on AArch64, and the C
 * library's getcontext on POWER. */
#ifdef __x86_64__
#define SAVE_REGISTERS(context) unw.save_registers(context)
#else
#define SAVE_REGISTERS(context) unw_getcontext(context)
#endif

/* unw_backtrace is not among them: its cache is thread-local data, which the loader allocates at
 * the first use and ends the process if it cannot. That cache also outlives unloaded code. */
#define ENTRY_POINTS(X)                                                                            \
  X(get_accessors)                                                                                 \
  X(local_addr_space) X(set_caching_policy) X(flush_cache) X(init_local) X(step) X(get_reg)

typedef struct {
#define MEMBER(name) __typeof__(unw_##name) *(name);
  ENTRY_POINTS(MEMBER)
#undef MEMBER
  int (*save_registers)(unw_context_t *context);
} entry_points;

enum { SMALLEST_PAGE = 4096, MAX_READS = 3 * KP_MAX_FRAMES, WALKS = 32 };

/* Unwinding is a function of the words that it reads. While they are all the same, so is the
 * backtrace, and comparing them is many times quicker. */
typedef struct {
  const void *start; /* where the registers were saved; NULL if this walk cannot be used again */
  int limit;
  int count;
  uint32_t id;
  struct {
    unw_word_t address;
    unw_word_t value;
  } reads[MAX_READS];
} walk;

typedef unw_word_t unaligned_word __attribute__((aligned(1)));

static kp_lock opening;
static atomic_bool tried;
static entry_points unw;

static walk walks[WALKS];
static size_t newest;
static unw_word_t readable_page;
static _Atomic pthread_t walker; /* the application may use libunwind too */

/* The kernel reads the mask before it looks at `how`, which is invalid, so nothing changes. */
static bool is_readable(unw_word_t address) {
  return address != 0 &&
         (syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) == 0 || errno != EFAULT);
}

static bool walker_may_read(unw_word_t address) {
  if (address / SMALLEST_PAGE == readable_page && address % sizeof address == 0) {
    return true;
  }
  if (!is_readable(address)) {
    return false;
  }
  readable_page = address / SMALLEST_PAGE;
  return true;
}

READS_FOREIGN_FRAMES static int access_memory(unw_addr_space_t space, unw_word_t address,
                                              unw_word_t *value, int write, void *argument) {
  (void)space;
  (void)argument;
  if (write) {
    *(unaligned_word *)address = *value;
    return 0;
  }
  walk *current = pthread_equal(KP_LOAD(walker), pthread_self()) ? &walks[newest] : NULL;
  if (!(current ? walker_may_read(address) : is_readable(address))) {
    return -UNW_EINVAL;
  }
  *value = *(const unaligned_word *)address;
  if (current && current->count < MAX_READS) {
    current->reads[current->count].address = address;
    current->reads[current->count++].value = *value;
  } else if (current) {
    current->start = NULL;
  }
  return 0;
}

/* Another thread may have taken these descriptors first, for a file of its own. */
static bool is_probing_pipe(const int ends[2]) {
  struct stat files[2];
  for (int i = 0; i < 2; i++) {
    if (fcntl(ends[i], F_GETPIPE_SZ) < 0 || !(fcntl(ends[i], F_GETFL) & O_NONBLOCK) ||
        fstat(ends[i], &files[i]) != 0) {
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
  library->get_accessors(*library->local_addr_space)->access_mem = access_memory;
  if (is_probing_pipe(ends)) {
    close(ends[0]);
    close(ends[1]);
  }
  return true;
}

/* Opened globally, the library's _Unwind_* could take over C++ exceptions. */
static bool open_library(entry_points *library) {
  void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  bool found = handle != NULL;
#define FIND(name) found = found && (library->name = dlsym(handle, SYMBOL(unw_##name)));
  ENTRY_POINTS(FIND)
#undef FIND
#ifdef __x86_64__
  found = found && (library->save_registers = dlsym(handle, SYMBOL(unw_tdep_getcontext)));
#endif
  if (!found) {
    dlerror();
  }
  return found;
}

bool kp_unwinder_ready(void) {
  if (!atomic_load_explicit(&tried, memory_order_acquire)) {
    /* Not under the lock: another thread may come to a hook while it holds the loader's. */
    entry_points library;
    bool opened = open_library(&library);
    kp_lock_take(&opening);
    if (!KP_LOAD(tried) && opened && take_pipe_away(&library)) {
      library.set_caching_policy(*library.local_addr_space, UNW_CACHE_GLOBAL);
      unw = library;
    }
    atomic_store_explicit(&tried, true, memory_order_release);
    kp_lock_drop(&opening);
  }
  return unw.step != NULL;
}

READS_FOREIGN_FRAMES static bool would_repeat(const walk *earlier) {
  for (int i = 0; i < earlier->count; i++) {
    unw_word_t address = earlier->reads[i].address;
    if (!walker_may_read(address) || *(const unaligned_word *)address != earlier->reads[i].value) {
      return false;
    }
  }
  return true;
}

static bool has_read(const walk *current, unw_word_t value) {
  int i = current->count;
  while (i > 0 && current->reads[i - 1].value != value) {
    i--;
  }
  return i > 0;
}

static int unwind(unw_context_t *context, uintptr_t *frames, walk *current) {
  unw_cursor_t cursor;
  unw_word_t address;
  int count = 0;
  KP_STORE(walker, pthread_self());
  bool started = unw.init_local(&cursor, context) == 0;
  while (started && count < current->limit && unw.step(&cursor) > 0 &&
         unw.get_reg(&cursor, UNW_REG_IP, &address) == 0) {
    frames[count++] = address;
    /* On some processors libunwind reads memory without asking. */
    if (!has_read(current, address)) {
      current->start = NULL;
    }
  }
  KP_STORE(walker, 0);
  return count;
}

uint32_t kp_backtrace_id(int limit, kp_backtrace_namer *name) {
  unw_context_t context;
  SAVE_REGISTERS(&context);
  readable_page = (uintptr_t)&context / SMALLEST_PAGE;
  for (size_t age = 0; age < WALKS; age++) {
    const walk *earlier = &walks[(newest + WALKS - age) % WALKS];
    if (earlier->start == &context && earlier->limit == limit && would_repeat(earlier)) {
      return earlier->id;
    }
  }
  newest = (newest + 1) % WALKS;
  walk *current = &walks[newest];
  current->start = &context;
  current->limit = limit;
  current->count = 0;
  uintptr_t frames[KP_MAX_FRAMES];
  current->id = name(frames, unwind(&context, frames, current));
  return current->id;
}

void kp_unwinder_forget(void) {
  for (size_t i = 0; i < WALKS; i++) {
    walks[i].start = NULL;
  }
  unw.flush_cache(*unw.local_addr_space, 0, 0);
}
