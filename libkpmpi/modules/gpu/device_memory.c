#include "libkpmpi/modules/gpu/device_memory.h"

#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/pointers.h"

static kp_lock lock;
static kp_pointers blocks;
static uint64_t live_bytes;

static void forget(uint64_t block) {
  kp_pointer *slot = blocks.slots ? kp_pointers_slot(&blocks, block) : NULL;
  if (slot && slot->address) {
    live_bytes -= slot->bytes;
    kp_pointers_remove(&blocks, slot);
  }
}

void kp_device_memory_allocated(uint64_t block, uint64_t bytes) {
  kp_lock_take(&lock);
  forget(block);
  if (kp_pointers_reserve(&blocks)) {
    *kp_pointers_slot(&blocks, block) = (kp_pointer){.address = block, .bytes = bytes};
    blocks.count++;
    live_bytes += bytes;
    if (live_bytes > kp_fact(KP_RANK_GPU_MEMORY_PEAK)) {
      kp_fact_set(KP_RANK_GPU_MEMORY_PEAK, live_bytes);
    }
  }
  kp_lock_drop(&lock);
}

void kp_device_memory_freed(uint64_t block) {
  kp_lock_take(&lock);
  forget(block);
  kp_lock_drop(&lock);
}
