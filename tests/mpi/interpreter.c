/* Links no MPI, and opens a plugin that does after Kokkos has started, as Python does. */
#include <string.h>

#include "tests/mpi/profiled.h"

static void call(void *plugin, const char *name) { ((void (*)(void))dlsym(plugin, name))(); }

int main(int argc, char **argv) {
  begin_profile();
  void *plugin = dlopen(argv[argc - 1], RTLD_LAZY | RTLD_LOCAL);
  call(plugin, "start_mpi");
  if (strcmp(argv[1], "at-once") == 0) {
    call(plugin, "plugin_work");
  }
  push("work");
  call(plugin, "plugin_work");
  pop();
  end_profile();
  call(plugin, "end_mpi");
  return 0;
}
