/* Runs a `work` that it is linked with in the region "work". Given a plugin, it opens that in the
 * region "plugin" and runs its `work` too. */
#include "tests/mpi/profiled.h"

void start_mpi(void);
void end_mpi(void);
void work(void);

int main(int argc, char **argv) {
  start_mpi();
  begin_profile();
  push("work");
  work();
  pop();
  if (argc > 1) {
    push("plugin");
    void *plugin = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    dlclose(plugin);
    pop();
  }
  /* dlsym still has to know who calls it. */
  if (dlsym(RTLD_NEXT, "getenv") == NULL || dlerror() != NULL) {
    return 1;
  }
  end_profile();
  end_mpi();
  return 0;
}
