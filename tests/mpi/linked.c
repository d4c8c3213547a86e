/* Runs a `work` that it is linked with in the region "work". Given a plugin, it opens that in the
 * region "plugin" and runs its `work` too. */
#include "tests/mpi/profiled.h"

void start_mpi(void);
void end_mpi(void);
void work(void);

/* The program's own pages, which the loader has partly made read-only. */
static unsigned long writable_bytes(const char *program) {
  FILE *maps = fopen("/proc/self/maps", "re");
  unsigned long bytes = 0;
  for (char line[4096]; maps && fgets(line, sizeof line, maps);) {
    char *rest = NULL;
    unsigned long start = strtoul(line, &rest, 16);
    unsigned long end = strtoul(rest + 1, &rest, 16);
    bytes += rest[2] == 'w' && strstr(rest, program) ? end - start : 0;
  }
  return maps && fclose(maps) == 0 ? bytes : 0;
}

int main(int argc, char **argv) {
  start_mpi();
  unsigned long writable = writable_bytes(basename(argv[0]));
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
  if (writable == 0 || writable_bytes(basename(argv[0])) != writable) {
    return 2;
  }
  end_profile();
  end_mpi();
  return 0;
}
