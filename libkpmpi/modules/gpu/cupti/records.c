#include "libkpmpi/modules/gpu/cupti/records.h"

#include "libkpmpi/modules/gpu/cupti/shim.h"

const kp_gpu_sink *kp_cupti_sink;

/* The fields that kernels, copies and memsets share by name, though not by place. */
#define WORK(record, work_kind, work_name, work_bytes)                                             \
  (&(kp_gpu_work){.kind = (work_kind),                                                             \
                  .launch = (record)->correlationId,                                               \
                  .device = (record)->deviceId,                                                    \
                  .stream = (record)->streamId,                                                    \
                  .start_ns = (record)->start,                                                     \
                  .end_ns = (record)->end,                                                         \
                  .bytes = (work_bytes),                                                           \
                  .name = (work_name)})

static const char *copy_name(unsigned kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
    return "[memcpy host to device]";
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
    return "[memcpy device to host]";
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
    return "[memcpy host to host]";
  case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
    return "[memcpy peer to peer]";
  default:
    return "[memcpy device to device]";
  }
}

static void read_kernel(const kp_cupti_kernel *kernel) {
  kp_gpu_work *work = WORK(kernel, KP_GPU_KERNEL, kernel->name ? kernel->name : "[kernel]", 0);
  work->graph_node = kernel->graphNodeId;
  work->shape = (kp_gpu_shape){
      .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
      .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
      .dynamic_shared_bytes = (uint32_t)kernel->dynamicSharedMemory,
      .needs = {.registers = kernel->registersPerThread,
                .static_shared_bytes = (uint32_t)kernel->staticSharedMemory}};
  kp_cupti_look_up_needs(work->name, &work->shape);
  kp_cupti_sink->completed(work);
}

static void read_record(const CUpti_Activity *record) {
  switch (record->kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    read_kernel((const void *)record);
    break;
  case CUPTI_ACTIVITY_KIND_MEMCPY: {
    const kp_cupti_copy *copy = (const void *)record;
    kp_cupti_sink->completed(WORK(copy, KP_GPU_COPY, copy_name(copy->copyKind), copy->bytes));
    break;
  }
  case CUPTI_ACTIVITY_KIND_MEMCPY2: {
    const kp_cupti_peer_copy *copy = (const void *)record;
    kp_cupti_sink->completed(WORK(copy, KP_GPU_COPY, copy_name(copy->copyKind), copy->bytes));
    break;
  }
  case CUPTI_ACTIVITY_KIND_MEMSET:
    kp_cupti_sink->completed(WORK((const kp_cupti_memset *)record, KP_GPU_MEMSET, "[memset]", 0));
    break;
  case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
    kp_cupti_sink->migrated(((const kp_cupti_migration *)record)->value);
    break;
  default:
    break;
  }
}

void kp_cupti_read_records(uint8_t *buffer, size_t size) {
  CUpti_Activity *record = NULL;
  while (size > 0 && cuptiActivityGetNextRecord(buffer, size, &record) == CUPTI_SUCCESS) {
    read_record(record);
  }
}

void kp_cupti_report_dropped(void) {
  size_t count = 0;
  if (cuptiActivityGetNumDroppedRecords(NULL, 0, &count) == CUPTI_SUCCESS && count > 0) {
    kp_cupti_sink->dropped(count);
  }
}
