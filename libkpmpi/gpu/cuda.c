/* NVIDIA as a kp_gpu_vendor, through the few driver calls that have kept their form for years. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>

#include "libkpmpi/gpu/vendor.h"
#include "libkpmpi/record/recorder.h"

enum { SUCCESS = 0, NOT_INITIALIZED = 3, STUB_LIBRARY = 34 };

static struct {
  int (*device_count)(int *count);
  int (*current_device)(int *device);
  int (*context_state)(int device, unsigned *flags, int *active);
  int (*name)(char *name, int size, int device);
  int (*uuid)(unsigned char *bytes, int device);
} driver;

static bool bind_driver(void *library) {
  driver.device_count = dlsym(library, "cuDeviceGetCount");
  driver.current_device = dlsym(library, "cuCtxGetDevice");
  driver.context_state = dlsym(library, "cuDevicePrimaryCtxGetState");
  driver.name = dlsym(library, "cuDeviceGetName");
  driver.uuid = dlsym(library, "cuDeviceGetUuid_v2");
  return driver.device_count && driver.current_device && driver.context_state && driver.name &&
         driver.uuid;
}

/* The calling thread's device, else the first on which some thread has a context, else -1. */
static int device_in_use(int count) {
  int device = -1;
  if (driver.current_device(&device) == SUCCESS) {
    return device;
  }
  for (device = 0; device < count; device++) {
    unsigned flags = 0;
    int active = 0;
    if (driver.context_state(device, &flags, &active) == SUCCESS && active) {
      return device;
    }
  }
  return -1;
}

static kp_gpu_presence because(kp_gpu_presence presence, kp_error *why, const char *reason) {
  dlerror(); /* the application's next dlerror() must not find our failure */
  kp_error_set(why, "%s", reason);
  return presence;
}

static kp_gpu_presence probe(bool load, uint32_t *device, kp_error *why) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | (load ? 0 : RTLD_NOLOAD));
  if (!library) {
    return because(KP_GPU_ABSENT, why,
                   load ? "no CUDA driver (libcuda.so.1) was found"
                        : "no CUDA driver (libcuda.so.1) is loaded");
  }
  if (!bind_driver(library)) {
    return because(KP_GPU_ABSENT, why, "the CUDA driver is too old");
  }
  int count = 0;
  int status = driver.device_count(&count);
  if (status == STUB_LIBRARY) {
    return because(KP_GPU_ABSENT, why, "the CUDA driver is the toolkit's stub");
  }
  if (status != NOT_INITIALIZED && (status != SUCCESS || count == 0)) {
    return because(KP_GPU_ABSENT, why, "the CUDA driver finds no GPU");
  }
  int found = status == SUCCESS ? device_in_use(count) : -1;
  if (found < 0) {
    return because(KP_GPU_IDLE, why, "the process has no context on a GPU");
  }
  *device = (uint32_t)found;
  return KP_GPU_IN_USE;
}

static bool describe(uint32_t device, kp_gpu_device *description) {
  unsigned char uuid[16];
  if (driver.name(description->name, sizeof description->name, (int)device) != SUCCESS ||
      driver.uuid(uuid, (int)device) != SUCCESS) {
    return false;
  }
  /* As nvidia-smi writes it. */
  char *out = description->uuid + sprintf(description->uuid, "GPU");
  for (int i = 0; i < 16; i++) {
    bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    out += sprintf(out, "%s%02x", dash ? "-" : "", uuid[i]);
  }
  return true;
}

/* The driver counts only the devices that CUDA_VISIBLE_DEVICES leaves; the kernel lists all. */
static uint32_t host_devices(void) {
  int visible = 0;
  size_t count = driver.device_count(&visible) == SUCCESS ? (size_t)visible : 0;
  glob_t listed;
  if (glob("/proc/driver/nvidia/gpus/*", GLOB_NOSORT, NULL, &listed) == 0) {
    count = listed.gl_pathc > count ? listed.gl_pathc : count;
    globfree(&listed);
  }
  return (uint32_t)count;
}

const kp_gpu_vendor kp_gpu_cuda = {
    .backend = KP_BACKEND_CUDA,
#ifdef KP_HAVE_CUPTI
    .plugin = "kpmpi_cupti",
#endif
    .timer = "CUPTI",
    .probe = probe,
    .describe = describe,
    .host_devices = host_devices,
};
