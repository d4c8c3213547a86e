/* The runtime and every library reach the GPU through the driver, so its calls are the only ones
 * followed, and each launch costs one callback. */
#include <string.h>

#include "libkpmpi/modules/gpu/cupti/shim.h"

typedef enum {
  IGNORED,
  LAUNCH,
  BATCH,
  FREE,
  ALLOCATE,
  ALLOCATE_MANAGED,
  ALLOCATE_PITCHED,
  CREATE
} call_role;

/* By the start of their names, which covers the _v2, Async and per-thread forms. The first match
 * counts. */
static const struct {
  const char *prefix;
  call_role role;
} prefixes[] = {
    {"cuLaunchHostFunc", IGNORED},
    {"cuLaunch", LAUNCH},
    {"cuGraphLaunch", BATCH},
    {"cuMemcpyBatch", BATCH},
    {"cuMemcpy3DBatch", BATCH},
    {"cuMemcpy", LAUNCH},
    {"cuMemset", LAUNCH},
    {"cuMemAlloc_v2", ALLOCATE},
    {"cuMemAllocAsync", ALLOCATE},
    {"cuMemAllocFromPoolAsync", ALLOCATE},
    {"cuMemAllocManaged", ALLOCATE_MANAGED},
    {"cuMemAllocPitch_v2", ALLOCATE_PITCHED},
    {"cuMemCreate", CREATE},
    {"cuMemFree_v2", FREE},
    {"cuMemFreeAsync", FREE},
    {"cuMemRelease", FREE},
};

kp_cupti_calls kp_cupti_own;
atomic_bool kp_cupti_counts_migrations;
static uint8_t roles[CUPTI_DRIVER_TRACE_CBID_SIZE];

static call_role role_of(const char *name) {
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
    if (strncmp(name, prefixes[i].prefix, strlen(prefixes[i].prefix)) == 0) {
      return prefixes[i].role;
    }
  }
  return IGNORED;
}

CUptiResult kp_cupti_follow_calls(CUpti_SubscriberHandle subscriber) {
  CUptiResult result = CUPTI_SUCCESS;
  for (CUpti_CallbackId id = 1; id < sizeof roles && result == CUPTI_SUCCESS; id++) {
    const char *name = NULL;
    if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name) {
      roles[id] = (uint8_t)role_of(name);
    }
    if (roles[id] != IGNORED) {
      result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  return result;
}

/* Only once managed memory is allocated: in a process that has none, CUPTI takes two seconds to
 * switch these counters off. Not every system offers them, and the rest works without. */
static void count_migrations(void) {
  if (atomic_exchange(&kp_cupti_counts_migrations, true)) {
    return;
  }
  CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
      {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD},
      {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH},
      {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD},
  };
  uint32_t count = sizeof counters / sizeof *counters;
  for (uint32_t i = 0; i < count; i++) {
    counters[i].scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
    counters[i].enable = 1;
  }
  if (kp_cupti_own.set_counters(counters, count) == CUPTI_SUCCESS) {
    kp_cupti_own.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  }
}

static void note_allocation(call_role role, const void *parameters) {
  uint64_t block = 0;
  uint64_t bytes = 0;
  if (role == ALLOCATE || role == ALLOCATE_MANAGED) {
    /* Every call of these roles starts with these two parameters. */
    cuMemAlloc_v2_params plain;
    memcpy(&plain, parameters, sizeof plain);
    block = plain.dptr ? *plain.dptr : 0;
    bytes = plain.bytesize;
  } else if (role == ALLOCATE_PITCHED) {
    const cuMemAllocPitch_v2_params *pitched = parameters;
    block = *pitched->dptr;
    bytes = *pitched->pPitch * pitched->Height;
  } else {
    const cuMemCreate_params *created = parameters;
    block = created->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? *created->handle : 0;
    bytes = created->size;
  }
  if (block && bytes) {
    kp_cupti_sink->allocated(block, bytes);
  }
}

/* The address, or the handle, is the first parameter. */
static void note_free(const void *parameters) {
  uint64_t block;
  memcpy(&block, parameters, sizeof block);
  if (block) {
    kp_cupti_sink->freed(block);
  }
}

/* A free is noted before it happens and an allocation after, so that an address which passes from
 * one thread to another is seen in the right order. */
void kp_cupti_on_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  call_role role = id < sizeof roles ? roles[id] : IGNORED;
  if (call->callbackSite == CUPTI_API_ENTER) {
    if (role == LAUNCH || role == BATCH) {
      kp_cupti_sink->launched(call->correlationId, role == BATCH);
    } else if (role == FREE) {
      note_free(call->functionParams);
    } else if (role == ALLOCATE_MANAGED) {
      count_migrations();
    }
  } else if (role >= ALLOCATE && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS) {
    note_allocation(role, call->functionParams);
  }
}
