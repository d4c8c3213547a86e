/* Preloaded, it makes the MPI beneath look like another, or its name service fail: see ODD_MPI. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is(const char *oddity) {
  const char *chosen = getenv("ODD_MPI");
  return chosen && strcmp(chosen, oddity) == 0;
}

int PMPI_Get_library_version(char *text, int *length) {
  if (is("no-names")) {
    return ((int (*)(char *, int *))dlsym(RTLD_NEXT, __func__))(text, length);
  }
  *length = sprintf(text, "%s", getenv("ODD_MPI"));
  return 0;
}

int PMPI_Publish_name(const char *name, void *info, const char *value) {
  int (*real)(const char *, void *, const char *) = dlsym(RTLD_NEXT, __func__);
  return is("no-names") ? 1 : real(name, info, value);
}
