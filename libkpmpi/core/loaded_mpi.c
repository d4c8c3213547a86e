#include "libkpmpi/core/loaded_mpi.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

#include "formats/model/schema.h"
#include "libkpmpi/base/labels.h"
#include "libkpmpi/base/loads.h"
#include "libkpmpi/core/launcher.h"
#include "libkpmpi/core/static_mpi.h"

enum { MAX_CANDIDATES = 16 };

typedef struct {
  const char *candidates[MAX_CANDIDATES];
  int count;
} library_scan;

static int note_candidate(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  library_scan *scan = context;
  const char *slash = strrchr(info->dlpi_name, '/');
  if (strncmp(slash ? slash + 1 : info->dlpi_name, "libmpi", 6) == 0 &&
      scan->count < MAX_CANDIDATES) {
    scan->candidates[scan->count++] = info->dlpi_name;
  }
  return 0;
}

static const char *library_that_defines_mpi(void *handle) {
  Dl_info info;
  struct link_map *map = NULL;
  void *function = dlsym(handle, "PMPI_Initialized");
  function = function ? function : dlsym(handle, "PMPI_Get_library_version");
  return function && dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP) ? map->l_name : NULL;
}

/* Searching the program's own file takes time, so it is done once, and only under a launcher. */
static bool is_in_static_mpi_job(void) {
  static atomic_bool searched;
  return kp_launcher_rank() != KP_NONE && !atomic_exchange(&searched, true) &&
         kp_program_contains_mpi();
}

static const char *search_for_mpi(void) {
  library_scan scan = {0};
  const char *path = NULL;
  /* By name first, since Python loads it RTLD_LOCAL. */
  dl_iterate_phdr(note_candidate, &scan);
  for (int i = 0; !path && i < scan.count; i++) {
    void *handle = dlopen(scan.candidates[i], RTLD_LAZY | RTLD_NOLOAD);
    path = handle ? library_that_defines_mpi(handle) : NULL;
  }
  path = path ? path : library_that_defines_mpi(RTLD_DEFAULT);
  dlerror();
  if (!path && is_in_static_mpi_job()) {
    path = "";
  }
  const kp_label *copy = path ? kp_label_own(path) : NULL;
  return copy ? copy->text : NULL;
}

const char *kp_loaded_mpi(void) {
  static const char *_Atomic found;
  static _Atomic unsigned long long loads_seen;
  if (!atomic_load(&found)) {
    unsigned long long loads = kp_load_count();
    const char *path = atomic_exchange(&loads_seen, loads) != loads ? search_for_mpi() : NULL;
    if (path) {
      atomic_store(&found, path);
    }
  }
  return atomic_load(&found);
}
