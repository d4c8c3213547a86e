#include "libkpmpi/modules/work/work.h"

#include "formats/model/counter_names.h"
#include "formats/model/stat.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/module.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/record/thread.h"

static kp_node_metric work_bytes = {.name = KP_WORK_BYTES, .unit = KP_UNIT_BYTES, .detail = true};
static kp_node_metric work_flops = {.name = KP_WORK_FLOPS, .detail = true};

/* A thread with nothing open of its own is taken for a worker of the main thread's open kernel. */
static kp_node *scope_of_caller(void) {
  const kp_thread *thread = kp_thread_known();
  if (thread && KP_LOAD(thread->top) != thread->base) {
    return KP_LOAD(thread->top);
  }
  kp_node *node = atomic_load(&kp_thread_at(0)->top);
  return kp_kind_is_kernel(node->kind) ? node : NULL;
}

/* Several workers of one kernel may add at once. */
static void add(const kp_node_metric *metric, kp_node *node, double amount) {
  _Atomic uint64_t *total = &node->slots[metric->slot];
  uint64_t whole = amount < 0x1p64 ? (uint64_t)(amount + 0.5) : UINT64_MAX;
  uint64_t before = atomic_load(total);
  while (!atomic_compare_exchange_weak(total, &before, kp_add_u64(before, whole))) {
  }
}

void kp_work_add(double bytes, double flops) {
  if (kp_is_paused() || work_bytes.number == KP_NO_METRIC || work_flops.number == KP_NO_METRIC) {
    return;
  }
  kp_caller_state caller = kp_caller_state_save();
  kp_node *node = scope_of_caller();
  if (!node) {
    kp_fact_warning(NULL, "work-outside-scope",
                    "kpmpi_work was called outside any kernel or region, and so is ignored");
  } else if (bytes >= 0 && flops >= 0) {
    add(&work_bytes, node, bytes);
    add(&work_flops, node, flops);
  } else {
    kp_fact_warning(node, "bad-work", "kpmpi_work got a negative number or a NaN, and is ignored");
  }
  kp_caller_state_restore(&caller);
}

static void start(void) {
  kp_declare_node_metric(&work_bytes);
  kp_declare_node_metric(&work_flops);
}

const kp_module kp_module_work = {.start = start};
