#include "libkpmpi/modules/mpi/library.h"

#include <dlfcn.h>
#include <string.h>

#include "libkpmpi/base/plugin.h"

typedef struct {
  const char *version_start;
  const char *shim;
  bool tested;
} family;

/* Spectrum MPI and HPC-X call themselves Open MPI. */
static const family families[] = {
    {"Open MPI v", "mpi_openmpi", true},
    {"MPICH Version", "mpi_mpich", true},
    {"MPI VERSION : CRAY MPICH", "mpi_mpich", false},
    {"Intel(R) MPI Library", "mpi_mpich", true},
    {"MVAPICH", "mpi_mpich", false},
};

static void *handle;

/* A program holds its own copy of the library's variables, so it goes first. */
static void *symbol(const char *name) {
  void *address = dlsym(RTLD_DEFAULT, name);
  return address ? address : dlsym(handle, name);
}

/* The first line, up to a comma, with each run of blanks as one space. */
static void read_version(char *out, size_t size) {
  static char text[8192];
  int (*get_version)(char *, int *) = symbol("PMPI_Get_library_version");
  int length = 0;
  if (!get_version || get_version(text, &length) != 0) {
    return;
  }
  size_t used = 0;
  for (const char *at = text; used + 1 < size && !strchr("\n,", *at); used++) {
    size_t blanks = strspn(at, " \t");
    out[used] = *(blanks ? " " : at);
    at += blanks ? blanks : 1;
  }
  out[used] = '\0';
}

static const family *family_of(const char *path, const char *version) {
  /* The standard ABI of MPI 5 reports the same versions, with other handles. */
  if (strstr(path, "libmpi_abi")) {
    return NULL;
  }
  for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
    if (strncmp(version, families[i].version_start, strlen(families[i].version_start)) == 0) {
      return &families[i];
    }
  }
  return NULL;
}

bool kp_mpi_open(const char *path, kp_shim_host host, kp_mpi_library *library, kp_error *error) {
  if (!path[0]) {
    return KP_FAIL(error, "MPI is linked statically");
  }
  library->handle = handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle) {
    read_version(library->version, sizeof library->version);
  }
  const char *name = library->version[0] ? library->version : path;
  const family *found = family_of(path, library->version);
  if (!found) {
    return KP_FAIL(error, "no shim fits this MPI (%s)", name);
  }
  kp_error cause;
  const kp_shim *shim = kp_plugin_open(found->shim, KP_SHIM_SYMBOL, &cause);
  host.symbol = symbol;
  if (!shim || !shim->bind(&host, &cause)) {
    return KP_FAIL(error, "no shim fits this MPI (%s: %s)", name, cause.text);
  }
  library->shim = shim;
  library->tested = found->tested;
  return true;
}
