/* Preloaded, it makes the MPI beneath give the version in ODD_MPI as its own. */
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_library_version(char *text, int *length) {
  *length = sprintf(text, "%s", getenv("ODD_MPI"));
  return 0;
}
