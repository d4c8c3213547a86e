/* Preloaded into a program, it takes snapshots on a thread without a pause, and each has kpmpi
 * collect CUPTI's records. It prints their number at the end. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/support/check.h"

static atomic_uint taken;

static void *take_snapshots(void *unused) {
  void *tool = NULL;
  while (!(tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW | RTLD_NOLOAD))) {
    usleep(10000);
  }
  int (*snapshot)(void) = dlsym(tool, "kpmpi_snapshot");
  for (;;) {
    if (snapshot() == 0) {
      taken++;
    } else {
      usleep(10000);
    }
  }
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  unsetenv("LD_PRELOAD");
  CHECK(pthread_create(&thread, NULL, take_snapshots, NULL) == 0);
}

__attribute__((destructor)) static void end(void) { printf("snapshots %u\n", taken); }
