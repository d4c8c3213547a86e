/* Loads a Kokkos tool as Kokkos does, for programs that call its hooks themselves. */
#ifndef KP_TEST_TOOL_H
#define KP_TEST_TOOL_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libkpmpi/hooks/kokkos_abi.h"

/* The first entry of a ";" list. With none, every hook is NULL; one that does not load is fatal. */
static inline void *load_tool(const char *list, kp_kokkos_hooks *hooks) {
  *hooks = (kp_kokkos_hooks){0};
  if (!list || !*list) {
    return NULL;
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s", (int)strcspn(list, ";"), list);
  void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    exit(99);
  }
#define FIND_HOOK(name, parameters)                                                                \
  hooks->name = (__typeof__(hooks->name))dlsym(library, "kokkosp_" #name);
  KP_KOKKOS_HOOKS(FIND_HOOK)
#undef FIND_HOOK
  return library;
}

/* Calls the hook if the tool has it. */
#define HOOK(hooks, name, ...) ((hooks).name ? (hooks).name(__VA_ARGS__) : (void)0)

/* Kokkos's calls at start-up, up to the arguments. Returns whether the tool wants global fences. */
static inline bool start_tool(const kp_kokkos_hooks *hooks, void (*fence)(uint32_t)) {
  kp_kokkos_settings settings = {.requires_global_fencing = true};
  HOOK(*hooks, init_library, 0, 20211015, 0, NULL);
  HOOK(*hooks, request_tool_settings, 1, &settings);
  HOOK(*hooks, provide_tool_programming_interface, 1, (kp_kokkos_actions){.fence = fence});
  return settings.requires_global_fencing;
}

static inline kp_kokkos_space space_named(const char *name) {
  kp_kokkos_space space = {{0}};
  size_t length = strlen(name);
  memcpy(space.name, name, length < sizeof space.name ? length : sizeof space.name);
  return space;
}

#endif
