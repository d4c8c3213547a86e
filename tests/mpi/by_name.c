/* Links no MPI, and finds MPICH's functions by name in the library that it is given, as ctypes and
 * Julia do. It calls three barriers and one broadcast of 8 bytes in the region "work". */
#include "tests/mpi/profiled.h"
#include "tests/support/check.h"

enum { COMM_SELF = 0x44000001, DOUBLE = 0x4c00080b };

int main(int argc, char **argv) {
  begin_profile();
  void *mpi = dlopen(argv[argc - 1], RTLD_LAZY | RTLD_GLOBAL);
  int (*init)(int *, char ***) = dlsym(mpi, "MPI_Init");
  Dl_info home;
  CHECK(dladdr(init, &home) && strstr(home.dli_fname, "libmpich"));
  CHECK(!dlsym(dlopen("libc.so.6", RTLD_LAZY), "MPI_Barrier") && dlerror());
  CHECK(!dlsym(mpi, "MPI_No_such_call"));
  int (*barrier)(int) = dlsym(mpi, "MPI_Barrier");
  CHECK(!dlerror());
  int (*broadcast)(void *, int, int, int, int) = dlsym(RTLD_DEFAULT, "MPI_Bcast");
  CHECK(init(NULL, NULL) == 0);
  push("work");
  for (int i = 0; i < 3; i++) {
    CHECK(barrier(COMM_SELF) == 0);
  }
  CHECK(broadcast(&(double){0}, 1, DOUBLE, 0, COMM_SELF) == 0);
  pop();
  end_profile();
  return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
