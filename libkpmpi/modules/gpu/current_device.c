#include "libkpmpi/modules/gpu/current_device.h"

#include <stddef.h>

#include "libkpmpi/rebind/imports.h"

/* Every CUDA runtime takes its current device from the driver's current context. */
static int (*_Atomic get_context)(void **context);
static int (*_Atomic set_context)(void *context);
static int (*_Atomic get_hip_device)(int *device);
static int (*_Atomic set_hip_device)(int device);

static void find_calls(const kp_object *object, void *unused) {
  (void)unused;
  if (!get_context) {
    set_context = kp_object_function(object, "cuCtxSetCurrent");
    get_context = set_context ? kp_object_function(object, "cuCtxGetCurrent") : NULL;
  }
  if (!get_hip_device) {
    set_hip_device = kp_object_function(object, "hipSetDevice");
    get_hip_device = set_hip_device ? kp_object_function(object, "hipGetDevice") : NULL;
  }
}

void kp_current_device_prepare(void) { kp_each_object(0, find_calls, NULL); }

void kp_fence_keeping_device(void (*fence)(uint32_t device)) {
  void *context = NULL;
  int device = 0;
  bool has_context = get_context && get_context(&context) == 0;
  bool has_device = get_hip_device && get_hip_device(&device) == 0;
  fence(0);
  if (has_context) {
    set_context(context);
  }
  if (has_device) {
    set_hip_device(device);
  }
}
