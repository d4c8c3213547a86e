/* Preloaded by the timeline's tests, to make what FAULT names go wrong:
 *
 *   clocks   each rank's clocks are ahead by a different amount, as on hosts of their own
 *   stall    the timeline's thread cannot write until a file "release" exists
 *   write    its writes fail, as on a disk that is over its quota
 *   memory   mappings of the size of a small ring fail
 *   rings    those of the size of a large one do */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_fault(const char *name) {
  const char *fault = getenv("FAULT");
  return fault && strcmp(fault, name) == 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  rank = rank ? rank : getenv("PMI_RANK");
  int result = (int)syscall(SYS_clock_gettime, clock, time);
  if (rank && is_fault("clocks")) {
    long turn = (strtol(rank, NULL, 10) + 1) % 3;
    time->tv_sec += clock == CLOCK_MONOTONIC ? 1000 * turn : clock == CLOCK_REALTIME ? 2 * turn : 0;
  }
  return result;
}

ssize_t write(int file, const void *data, size_t size) {
  char thread[17] = "";
  prctl(PR_GET_NAME, thread);
  if (strcmp(thread, "kpmpi-timeline") == 0 && file != STDERR_FILENO) {
    while (is_fault("stall") && access("release", F_OK) != 0) {
      usleep(10000);
    }
    if (is_fault("write")) {
      errno = EDQUOT;
      return -1;
    }
  }
  return NEXT(write)(file, data, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  size_t ring = is_fault("memory") ? 128 << 10 : is_fault("rings") ? 1 << 20 : 0;
  if (ring && size > ring && size < ring + 4096) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  return NEXT(mmap)(address, size, protection, flags, file, offset);
}
