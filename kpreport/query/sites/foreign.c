#include "kpreport/query/sites/foreign.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char *const binaries[] = {
    "libkokkoscore*",
    "libkokkoscontainers*",
    "libkokkosalgorithms*",
    "libkokkossimd*",
    "libkokkoskernels*",
    "libtrilinos_kokkos*",
    "libkokkos.*",
    "libkpmpi*",
    "libstdc++.*",
    "libc++.*",
    "libc.so*",
    "libc-2.*",
    "libpthread[.-]*",
    "libgomp[.-]*",
    "libomp.*",
    "libiomp5.*",
    "lib[at]san.*",
    NULL,
};

static const char *const namespaces[] = {
    "Kokkos",        "KokkosKernels", "KokkosBlas", "KokkosSparse", "KokkosGraph",
    "KokkosBatched", "KokkosLapack",  "KokkosODE",  "KokkosFFT",    "desul",
    "std",           "__gnu_cxx",     NULL,
};

static const char *const files[] = {
    "*/Kokkos_*.[hc]pp",     "*/KokkosKernels_*.hpp", "*/KokkosBlas*_*.hpp",
    "*/KokkosSparse_*.hpp",  "*/KokkosExp_*.hpp",     "*/include/c++/*",
    "*/experimental/__p*/*", "*/include/kpmpi.h",     NULL,
};

static bool matches_any(const char *const *patterns, const char *text) {
  while (*patterns && fnmatch(*patterns, text, 0) != 0) {
    patterns++;
  }
  return *patterns != NULL;
}

bool kp_foreign_binary(const char *path) { return matches_any(binaries, basename(path)); }

static bool is_foreign_namespace(const char *name, size_t length) {
  for (const char *const *known = namespaces; *known; known++) {
    if (strlen(*known) == length && strncmp(*known, name, length) == 0) {
      return true;
    }
  }
  return false;
}

/* Past _Z come Z for what is local to a function, N for a nested name, and a method's qualifiers.
 * Then S abbreviates std, or a number gives the length of the outermost name. */
static bool is_foreign_symbol(const char *symbol) {
  const char *start = symbol + 2 + strspn(symbol + 2, "ZNrVKRO");
  char *name = NULL;
  size_t length = strtoul(start, &name, 10);
  return *start == 'S' || is_foreign_namespace(name, length);
}

bool kp_foreign_function(const char *name, const char *file) {
  if (strncmp(name, "_Z", 2) == 0) {
    return is_foreign_symbol(name);
  }
  size_t length = strcspn(name, ":<");
  return name[length] == ':' ? is_foreign_namespace(name, length)
                             : file && matches_any(files, file);
}
