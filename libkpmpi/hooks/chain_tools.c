/* Loading, starting and ending the chained tools. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/fence.h"

kp_kokkos_hooks kp_chained[KP_MAX_CHAINED];
_Atomic int kp_chained_count;

static struct {
  bool done;
  uint64_t version;
  uint32_t device_count;
  void *devices;
} init;
static void *handles[KP_MAX_CHAINED];
static bool wants_fences;

bool kp_chain_wants_fences(void) { return wants_fences; }

static void note_failure(const char *path, const char *reason) {
  char message[768];
  snprintf(message, sizeof message, "cannot chain the tool %.300s: %.400s", path, reason);
  kp_options_warn("%s", message);
  kp_fact_warning(NULL, "chain-failed", message);
}

static void fence_for_tool(uint32_t device) {
  (void)device;
  kp_thread *thread = kp_thread_known();
  const kp_node *top = thread ? KP_LOAD(thread->top) : NULL;
  kp_fence_now(thread, top);
}

static void start_tool(const kp_kokkos_hooks *tool, int sequence) {
  kp_kokkos_settings settings = {.requires_global_fencing = true};
  if (tool->init_library) {
    tool->init_library(sequence, init.version, init.device_count, init.devices);
  }
  if (tool->request_tool_settings) {
    tool->request_tool_settings(1, &settings);
  }
  if (tool->provide_tool_programming_interface) {
    tool->provide_tool_programming_interface(1, (kp_kokkos_actions){.fence = fence_for_tool});
  }
  wants_fences |= settings.requires_global_fencing;
}

/* Finds the tool's hooks, and returns its handle. NULL if it is not to be chained. */
static void *open_tool(const char *path, kp_kokkos_hooks *tool) {
  /* Local, so that two tools' helpers of the same name stay apart. */
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    note_failure(path, dlerror());
    return NULL;
  }
  int count = KP_LOAD(kp_chained_count);
  bool known = dlsym(handle, "kpmpi_version") != NULL;
  for (int i = 0; i < count; i++) {
    known |= handles[i] == handle;
  }
  bool any = false;
#define FIND_HOOK(name, parameters)                                                                \
  tool->name = (__typeof__(tool->name))dlsym(handle, "kokkosp_" #name);                            \
  any |= tool->name != NULL;
  KP_KOKKOS_HOOKS(FIND_HOOK)
#undef FIND_HOOK
  dlerror();
  if (known) {
    return NULL;
  }
  if (!any || count == KP_MAX_CHAINED) {
    note_failure(path, any ? "at most 8 tools can be chained" : "it has no kokkosp_ hooks");
    return NULL;
  }
  return handle;
}

static void load_tool(const char *path) {
  kp_kokkos_hooks tool;
  kp_caller_state caller = kp_caller_state_save();
  void *handle = open_tool(path, &tool);
  kp_caller_state_restore(&caller);
  if (handle) {
    int count = KP_LOAD(kp_chained_count);
    start_tool(&tool, count + 1);
    handles[count] = handle;
    kp_chained[count] = tool;
    atomic_store(&kp_chained_count, count + 1);
    kp_threads_set_slow_path(KP_CHAINED, true);
  }
}

static void load_list(const char *list) {
  while (list && *list) {
    char path[PATH_MAX];
    size_t length = strcspn(list, ";");
    snprintf(path, sizeof path, "%.*s", (int)length, list);
    if (length > 0) {
      load_tool(path);
    }
    list += length + (list[length] == ';');
  }
}

/* The entries of the variable after its first, if that is this library. Otherwise some other tool
 * is running the list, or the program registered this one itself. */
static const char *listed_after_self(const char *variable) {
  const char *list = getenv(variable);
  const char *rest = list ? strchr(list, ';') : NULL;
  if (!rest) {
    return NULL;
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s", (int)(rest - list), list);
  kp_caller_state caller = kp_caller_state_save();
  void *first = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  bool is_self = first && dlsym(first, "kpmpi_version");
  dlerror();
  kp_caller_state_restore(&caller);
  return is_self ? rest : NULL;
}

void kp_chain_init(uint64_t version, uint32_t device_count, void *devices) {
  init.done = true;
  init.version = version;
  init.device_count = device_count;
  init.devices = devices;
  load_list(listed_after_self("KOKKOS_TOOLS_LIBS"));
  load_list(listed_after_self("KOKKOS_PROFILE_LIBRARY"));
  load_list(kp_options.chain);
}

void kp_chain_arguments(int count, char **words) {
  if (init.done) {
    load_list(kp_options.chain);
  }
  if (count > 0) {
    KP_CHAIN_FORWARD(parse_args, count, words);
  }
}

void kp_chain_finalize(void) {
  for (int i = 0, count = atomic_exchange(&kp_chained_count, 0); i < count; i++) {
    if (kp_chained[i].finalize_library) {
      kp_chained[i].finalize_library();
    }
  }
}
