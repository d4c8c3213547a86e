#include "formats/model/runtimes.h"

#include <string.h>

/* Each is how the name of a file begins. */
static const char *const runtimes[] = {"libkokkoscore",
                                       "libkokkoscontainers",
                                       "libkokkosalgorithms",
                                       "libkokkossimd",
                                       "libkokkoskernels",
                                       "libtrilinos_kokkos",
                                       "libkokkos.",
                                       "libkpmpi",
                                       "libstdc++.",
                                       "libc++.",
                                       "libc++abi.",
                                       "libc.so",
                                       "libc-2.",
                                       "libm.so",
                                       "libm-2.",
                                       "libmvec.",
                                       "libpthread.",
                                       "libpthread-",
                                       "libdl.",
                                       "librt.",
                                       "libgcc_s.",
                                       "libgfortran.",
                                       "ld-linux",
                                       "ld-2.",
                                       "ld64.so",
                                       "linux-vdso",
                                       "libgomp.",
                                       "libgomp-",
                                       "libomp.",
                                       "libiomp5.",
                                       "libasan.",
                                       "libtsan.",
                                       "libubsan.",
                                       "libmpi.",
                                       "libmpi_",
                                       "libmpich",
                                       "libmpicxx.",
                                       "libmpifort.",
                                       "libopen-pal.",
                                       "libopen-rte.",
                                       "libmca_",
                                       "mca_",
                                       "libpmix.",
                                       "libucp.",
                                       "libucs.",
                                       "libuct.",
                                       "libfabric.",
                                       "libcuda.",
                                       "libcudart.",
                                       "libcupti.",
                                       "libamdhip64.",
                                       "libhsa-runtime",
                                       NULL};

bool kp_binary_is_runtime(const char *path) {
  const char *name = basename(path);
  const char *const *start = runtimes;
  while (*start && strncmp(name, *start, strlen(*start)) != 0) {
    start++;
  }
  return *start != NULL;
}
