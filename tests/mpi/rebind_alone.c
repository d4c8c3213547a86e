/* The rebinding without MPI or the rest of the library, for processors that run only under an
 * emulator. With -DSTAND_IN this is the MPI library, with -DPLUGIN a library that is opened later.
 */
int MPI_Barrier(int comm);

#if defined(STAND_IN)
int MPI_Barrier(int comm) { return comm + 1; }
int PMPI_Init(void) { return 0; }
#elif defined(PLUGIN)
int plugin_work(void) { return MPI_Barrier(20); }
#else
#include <dlfcn.h>

#include "libkpmpi/modules/mpi/rebind.h"
#include "libkpmpi/rebind/dlsym_watch.h"
#include "tests/support/check.h"

static void *_Atomic target;
static int wrapped;
static int scans;

static int wrapper(int comm) {
  wrapped++;
  return ((int (*)(int))target)(comm);
}

static void caught(void) { scans++; }

static bool has_started(void) { return true; }

static void scan(void) { kp_rebind_scan(); }

int main(int argc, char **argv) {
  static const kp_wrapper wrappers[] = {{"MPI_Barrier", (void (*)(void))wrapper, &target}, {0}};
  CHECK(argc == 3);
  kp_rebind_start(dlopen(argv[1], RTLD_LAZY | RTLD_NOLOAD), wrappers, has_started, caught);
  kp_watch_dlsym(scan);
  int (*volatile pointer)(int) = MPI_Barrier;
  CHECK(MPI_Barrier(1) == 2 && MPI_Barrier(2) == 3 && pointer(3) == 4);
  int (*work)(void) = (int (*)(void))dlsym(dlopen(argv[2], RTLD_LAZY), "plugin_work");
  CHECK(work() == 21 && dlsym(RTLD_NEXT, "getenv"));
  int scans_of_libraries = scans;
  CHECK(((int (*)(int))dlsym(RTLD_DEFAULT, "MPI_Barrier"))(4) == 5);
  printf("%d calls, %d scans\n", wrapped, scans_of_libraries);
  return 0;
}
#endif
