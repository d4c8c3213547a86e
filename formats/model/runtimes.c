#include "formats/model/runtimes.h"

#include <string.h>

/* Each is how the name of a file begins. */
// clang-format off
static const char *const runtimes[] = {
    "libkokkoscore", "libkokkoscontainers", "libkokkosalgorithms", "libkokkossimd",
    "libkokkoskernels", "libtrilinos_kokkos", "libkokkos.", "libstdc++.", "libc++.", "libc++abi.",
    "libc.so", "libc-2.", "libm.so", "libm-2.", "libmvec.", "libpthread.", "libpthread-",
    "libdl.", "librt.", "libgcc_s.", "libgfortran.", "ld-linux", "ld-2.", "ld64.so", "linux-vdso",
    "libgomp.", "libgomp-", "libomp.", "libiomp5.", "libasan.", "libtsan.", "libubsan.",
    "libmpi.", "libmpi_", "libmpich", "libmpicxx.", "libmpifort.", "libopen-pal.", "libopen-rte.",
    "libmca_", "mca_", "libpmix.", "libucp.", "libucs.", "libuct.", "libfabric.", "libcuda.",
    "libcudart.", "libcupti.", "libamdhip64.", "libhsa-runtime", NULL};
// clang-format on

static const char *const own[] = {"libkpmpi.so", "kpmpi_cupti.so", "mpi_openmpi.so", "mpi_mpich.so",
                                  NULL};

static bool begins_with_any(const char *const *starts, const char *path) {
  const char *name = basename(path);
  while (*starts && strncmp(name, *starts, strlen(*starts)) != 0) {
    starts++;
  }
  return *starts != NULL;
}

bool kp_binary_is_kpmpi(const char *path) { return begins_with_any(own, path); }

bool kp_binary_is_runtime(const char *path) {
  /* A program is no runtime, whatever it is called. */
  return kp_binary_is_kpmpi(path) ||
         (strstr(basename(path), ".so") && begins_with_any(runtimes, path));
}
