/* A kernel's record gives no local memory, and rounds its registers up. So the driver is asked
 * about each function once, on the thread that first launches it with a given block, and a record
 * finds the answer by the function's name. */
#include <dlfcn.h>
#include <pthread.h>

#include "formats/base/hash.h"
#include "libkpmpi/modules/gpu/cupti/shim.h"

enum { PLACES = 1 << 14, MOST_PROBES = 32 };

static struct {
  __typeof__(cuFuncGetAttribute) *attribute;
  __typeof__(cuFuncGetName) *name;
  __typeof__(cuKernelGetFunction) *function_of_kernel;
  __typeof__(cuOccupancyMaxActiveBlocksPerMultiprocessor) *resident_blocks;
  __typeof__(cuCtxGetDevice) *current_device;
  __typeof__(cuDeviceGetAttribute) *device_attribute;
  bool is_bound;
} driver;

/* Two tables of hashes, in which 0 is a free place. Both are written under the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t asked[PLACES];    /* of handles */
static _Atomic uint64_t answered[PLACES]; /* of names */
static kp_gpu_needs answers[PLACES];      /* by the place in `answered` */

#define BIND(member, name) ((driver.member = dlsym(library, name)) != NULL)

void kp_cupti_bind_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  driver.is_bound =
      library && BIND(attribute, "cuFuncGetAttribute") && BIND(name, "cuFuncGetName") &&
      BIND(function_of_kernel, "cuKernelGetFunction") &&
      BIND(resident_blocks, "cuOccupancyMaxActiveBlocksPerMultiprocessor") &&
      BIND(current_device, "cuCtxGetDevice") && BIND(device_attribute, "cuDeviceGetAttribute");
  dlerror();
}

static uint64_t key_of(uint64_t function, uint64_t threads, uint32_t dynamic_shared_bytes) {
  return kp_hash_mix(function, threads << 32 | dynamic_shared_bytes) | 1;
}

static uint64_t hash_of_name(const char *name) { return kp_hash_bytes(name, strlen(name), 0); }

/* The place that holds the key, else the free one for it, else NULL. */
static _Atomic uint64_t *place_of(_Atomic uint64_t *table, uint64_t key) {
  for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
    _Atomic uint64_t *place = &table[(key / 2 + probe) % PLACES];
    if (*place == key || *place == 0) {
      return place;
    }
  }
  return NULL;
}

/* The runtime passes the handle of a kernel, which belongs to no context, for that of a function.
 * NULL if it is neither. */
static CUfunction function_behind(CUfunction handle, const char **name) {
  CUfunction function = handle;
  int registers = 0;
  if (!driver.is_bound ||
      (driver.attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, handle) != CUDA_SUCCESS &&
       driver.function_of_kernel(&function, (CUkernel)handle) != CUDA_SUCCESS)) {
    return NULL;
  }
  return driver.name(name, function) == CUDA_SUCCESS ? function : NULL;
}

static uint32_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  return driver.attribute(&value, attribute, function) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

static uint32_t attribute_of_device(CUdevice_attribute attribute) {
  CUdevice device = 0;
  int value = 0;
  bool is_known = driver.current_device(&device) == CUDA_SUCCESS &&
                  driver.device_attribute(&value, attribute, device) == CUDA_SUCCESS;
  return is_known ? (uint32_t)value : 0;
}

static kp_gpu_needs ask_driver(CUfunction function, uint32_t threads, uint32_t dynamic_bytes) {
  const uint32_t warp = 32;
  int blocks = 0;
  if (driver.resident_blocks(&blocks, function, (int)threads, dynamic_bytes) != CUDA_SUCCESS) {
    blocks = 0;
  }
  return (kp_gpu_needs){
      .registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .static_shared_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .local_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .resident_blocks = (uint32_t)blocks,
      .resident_warps = (uint32_t)blocks * ((threads + warp - 1) / warp),
      .warp_slots = attribute_of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / warp,
      .multiprocessors = attribute_of_device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
}

void kp_cupti_learn_function(const kp_cupti_dispatch *dispatch) {
  uint32_t threads = (uint32_t)kp_gpu_volume(dispatch->block);
  uint64_t handle_key = key_of((uintptr_t)dispatch->function, threads, dispatch->shared_bytes);
  _Atomic uint64_t *place = place_of(asked, handle_key);
  if (!place || *place == handle_key) {
    return;
  }
  const char *name = NULL;
  CUfunction function = function_behind(dispatch->function, &name);
  if (!function) {
    return;
  }
  kp_gpu_needs needs = ask_driver(function, threads, dispatch->shared_bytes);
  uint64_t name_key = key_of(hash_of_name(name), threads, dispatch->shared_bytes);
  pthread_mutex_lock(&lock);
  _Atomic uint64_t *answer = place_of(answered, name_key);
  if (answer && *answer == 0) {
    answers[answer - answered] = needs;
    *answer = name_key;
  }
  place = place_of(asked, handle_key);
  if (place) {
    *place = handle_key;
  }
  pthread_mutex_unlock(&lock);
}

const char *kp_cupti_function_name(CUfunction handle) {
  const char *name = NULL;
  return function_behind(handle, &name) ? name : NULL;
}

void kp_cupti_look_up_needs(const char *name, kp_gpu_shape *shape) {
  uint64_t key =
      key_of(hash_of_name(name), kp_gpu_volume(shape->block), shape->dynamic_shared_bytes);
  const _Atomic uint64_t *answer = place_of(answered, key);
  if (answer && *answer == key) {
    shape->needs = answers[answer - answered];
  }
}
