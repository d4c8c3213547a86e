#include "libkpmpi/modules/gpu/driver_pointers.h"

#include <dlfcn.h>
#include <string.h>

#include "libkpmpi/modules/gpu/any_call.h"
#include "libkpmpi/rebind/variables.h"

typedef int lookup_function(const char *name, void **function, int version, uint64_t flags);

/* The calls, the two forms of cuGetProcAddress, and the end of the list. */
static kp_wrapper wrappers[KP_MAX_DRIVER_CALLS + 3];
static size_t wrapper_count;

static void give_wrapper(void **function) {
  const kp_wrapper *wrapper = kp_wrapper_of(wrappers, *function);
  if (wrapper) {
    *function = (void *)wrapper->wrapper;
  }
}

/* Both forms of cuGetProcAddress can be had from the loader, and from cuGetProcAddress itself. */
#define DEFINE_LOOKUP(name)                                                                        \
  static void *_Atomic real_##name;                                                                \
  static int name(KP_GPU_CALL_PARAMETERS) {                                                        \
    int status = KP_GPU_CALL(real_##name);                                                         \
    if (status == 0) {                                                                             \
      give_wrapper(b);                                                                             \
    }                                                                                              \
    return status;                                                                                 \
  }
DEFINE_LOOKUP(linked_lookup)
DEFINE_LOOKUP(linked_lookup_v2)
DEFINE_LOOKUP(given_lookup)
DEFINE_LOOKUP(given_lookup_v2)

static void add_wrapper(lookup_function *lookup, kp_driver_call call) {
  void *target = NULL;
  if (lookup(call.wrapper.name, &target, call.version, call.flags) == 0) {
    *call.wrapper.target = target;
  }
  wrappers[wrapper_count++] = call.wrapper;
}

typedef struct {
  const void *code;
  bool code_is_watched;
} search;

static bool is_dlsym(const char *name, const void *unused) {
  (void)unused;
  return strcmp(name, "dlsym") == 0;
}

/* A runtime finds the driver with dlsym. The driver's own variables and ours must stay. */
static void redirect_runtime(const kp_object *object, void *context) {
  search *asked = context;
  if (kp_object_holds(object, wrappers) || kp_object_holds(object, *wrappers->target) ||
      !kp_object_imports(object, is_dlsym, NULL)) {
    return;
  }
  if (kp_redirect_variables(object, wrappers) && kp_object_holds(object, asked->code)) {
    asked->code_is_watched = true;
  }
}

#define WRAPPER(name, function)                                                                    \
  { name, (void (*)(void))(function), &real_##function }

bool kp_stand_in_for_driver(const kp_driver_call *calls, size_t count, const void *code) {
  static const kp_wrapper lookups[] = {WRAPPER("cuGetProcAddress", linked_lookup),
                                       WRAPPER("cuGetProcAddress_v2", linked_lookup_v2),
                                       {0}};
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  lookup_function *lookup = driver ? dlsym(driver, "cuGetProcAddress") : NULL;
  if (!lookup) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    add_wrapper(lookup, calls[i]);
  }
  add_wrapper(lookup, (kp_driver_call){WRAPPER("cuGetProcAddress", given_lookup), 11030, 0});
  add_wrapper(lookup, (kp_driver_call){WRAPPER("cuGetProcAddress", given_lookup_v2), 12000, 0});
  kp_stand_in(lookups, (void *)lookup);
  search asked = {.code = code};
  kp_each_object(0, redirect_runtime, &asked);
  return asked.code_is_watched;
}
