/* Preloaded into a test's process to make things fail on purpose, from the moment that it calls
 * faults_arm. FAULT is one of:
 *
 *   memory N   the Nth malloc, calloc, realloc or mmap fails, and with "memory+" all later ones too
 *   disk N     writes to regular files fail with ENOSPC once N bytes are written
 *   kill N     SIGKILL in the middle of the Nth write to a regular file
 *   crash 1    SIGSEGV inside malloc; any malloc after it ends the process with status 96
 *
 * At exit it prints "fired" if the fault happened. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static char fault[16];
static atomic_long left;
static atomic_bool fired;

void faults_arm(void) {
  const char *text = getenv("FAULT");
  if (text) {
    left = strtol(strchr(text, ' '), NULL, 10);
    memcpy(fault, text, strcspn(text, " "));
  }
}

static bool memory_fails(bool in_malloc) {
  if (in_malloc && strcmp(fault, "crash") == 0) {
    if (atomic_exchange(&fired, true)) {
      _exit(96);
    }
    raise(SIGSEGV);
  }
  if (strncmp(fault, "memory", 6) != 0 || !(--left == 0 || (left < 0 && fault[6] == '+'))) {
    return false;
  }
  errno = ENOMEM;
  fired = true;
  return true;
}

void *malloc(size_t size) { return memory_fails(true) ? NULL : __libc_malloc(size); }

void *calloc(size_t count, size_t size) {
  return memory_fails(true) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
  return memory_fails(true) ? NULL : __libc_realloc(memory, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  return memory_fails(false)
             ? MAP_FAILED
             : (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

ssize_t write(int file, const void *data, size_t size) {
  struct stat status;
  bool regular = fault[0] && fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  if (regular && strcmp(fault, "kill") == 0 && --left == 0) {
    syscall(SYS_write, file, data, size / 2);
    raise(SIGKILL);
  }
  if (regular && strcmp(fault, "disk") == 0) {
    size = size < (size_t)left ? size : (size_t)left;
    left -= (long)size;
    if (size == 0) {
      fired = true;
      errno = ENOSPC;
      return -1;
    }
  }
  return syscall(SYS_write, file, data, size);
}

__attribute__((destructor)) static void tell(void) {
  if (fired) {
    syscall(SYS_write, STDOUT_FILENO, "fired\n", 6);
  }
}
