#include "libkpmpi/base/plugin.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[PATH_MAX];

/* At load time, since the library's path may be relative and the program may chdir. */
__attribute__((constructor)) static void find_own_folder(void) {
  Dl_info self;
  if (dladdr(folder, &self) && realpath(self.dli_fname, folder)) {
    dirname(folder);
  }
}

void *kp_plugin_open(const char *name, const char *symbol, kp_error *error) {
  char path[PATH_MAX + 80];
  snprintf(path, sizeof path, "%s/kpmpi/%s.so", folder, name);
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void *address = plugin ? dlsym(plugin, symbol) : NULL;
  if (!address) {
    const char *reason = dlerror();
    kp_error_set(error, "%s", reason ? reason : path);
  }
  return address;
}
