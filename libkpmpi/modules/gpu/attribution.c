#include "libkpmpi/modules/gpu/attribution.h"

#include <inttypes.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/gpu/busy.h"
#include "libkpmpi/modules/gpu/device_memory.h"
#include "libkpmpi/modules/gpu/launches.h"
#include "libkpmpi/modules/timeline/timeline.h"
#include "libkpmpi/record/distribution.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/recorder.h"

/* In place of a node's id, for a launch made while recording was paused. */
enum { UNRECORDED = (1 << 29) - 1 };

static kp_node_metric device_time = {.name = "gpu", .unit = KP_UNIT_NS, .add_children = true};
static kp_node_metric device_launches = {.name = "gpu_launches", .detail = true};

static kp_distribution launch_times = {
    .names = {"gpu_fastest", "gpu_p10", "gpu_p25", "gpu_p50", "gpu_p75"}};

static kp_launches *launches;

/* What launching threads never touch, on a cache line apart from `launches`. */
static struct {
  _Alignas(64) kp_lock lock;
  bool finished;
  bool saw_stray;
  kp_busy *busy;
  _Atomic uint64_t devices;
} reports;

static void add_fact(kp_metric metric, uint64_t amount) {
  kp_fact_set(metric, kp_fact(metric) + amount);
}

static void launched(uint32_t launch, bool several) {
  const kp_node *node = kp_current_node();
  kp_launches_note(launches, launch, node ? node->id : UNRECORDED, several);
}

/* A kernel of a host back end may call cuBLAS, and that is not Kokkos's launch. */
static bool is_kokkos_launch(const kp_node *node) {
  return node->kind == KP_KIND_COPY ||
         (kp_kind_is_kernel(node->kind) && (KP_LOAD(node->flags) & KP_NODE_ASYNC));
}

static kp_node *launcher_of(const kp_gpu_work *work) {
  uint32_t id = KP_ROOT;
  if (!kp_launches_resolve(launches, work->launch, &id) && !reports.saw_stray) {
    reports.saw_stray = true;
    kp_fact_warning(NULL, "gpu-unattributed",
                    "the launch of some GPU work was not seen, so it is listed at the top level");
  }
  return id == UNRECORDED ? NULL : kp_node_at(id);
}

static kp_node *owner_of(kp_node *launcher, const kp_gpu_work *work) {
  if (is_kokkos_launch(launcher)) {
    return launcher;
  }
  kp_node *child = kp_node_adopt(launcher, KP_KIND_DEVICE, work->name);
  if (child != launcher) {
    KP_ADD(child->calls, 1);
    KP_ADD(child->slots[KP_BYTES_SLOT], work->bytes);
  }
  return child;
}

static void count_work(const kp_gpu_work *work) {
  kp_node *launcher = launcher_of(work);
  if (!launcher) {
    return;
  }
  kp_node *node = owner_of(launcher, work);
  uint64_t duration = work->end_ns - work->start_ns;
  kp_node_metric_add(&device_time, node, duration);
  kp_node_metric_add(&device_launches, node, 1);
  kp_distribution_add(&launch_times, node, duration, KP_LOAD(node->slots[device_launches.slot]),
                      KP_LOAD(node->slots[device_time.slot]));
  if (work->kind == KP_GPU_COPY) {
    add_fact(KP_RANK_GPU_COPY_BYTES, work->bytes);
    add_fact(KP_RANK_GPU_COPY_TIME, duration);
  }
  kp_busy_add(reports.busy, work->start_ns, work->end_ns);
  kp_fact_set(KP_RANK_GPU_BUSY, reports.busy->total);
  if (work->device < 64) {
    KP_STORE(reports.devices, KP_LOAD(reports.devices) | UINT64_C(1) << work->device);
  }
  if (kp_options.timeline && node->selected) {
    kp_timeline_device(node, work->device, work->stream, work->start_ns, work->end_ns);
  }
}

void kp_attribution_estimate(kp_node *node, uint64_t ns) {
  if (is_kokkos_launch(node)) {
    kp_node_metric_add(&device_time, node, ns);
  }
}

static void count_dropped(uint64_t records) {
  if (records > 0 && kp_fact(KP_RANK_GPU_DROPPED) == 0) {
    kp_fact_warning(NULL, "gpu-records-dropped",
                    "some GPU records were lost or never completed, so GPU times are too low");
  }
  add_fact(KP_RANK_GPU_DROPPED, records);
}

/* Takes the lock, unless reports no longer count. */
static bool begin_report(void) {
  kp_lock_take(&reports.lock);
  if (reports.finished) {
    kp_lock_drop(&reports.lock);
    return false;
  }
  return true;
}

static void completed(const kp_gpu_work *work) {
  if (begin_report()) {
    if (work->start_ns == 0 || work->end_ns < work->start_ns) {
      count_dropped(1);
    } else {
      count_work(work);
    }
    kp_lock_drop(&reports.lock);
  }
}

static void dropped(uint64_t records) {
  if (begin_report()) {
    count_dropped(records);
    kp_lock_drop(&reports.lock);
  }
}

static void migrated(uint64_t bytes) {
  if (begin_report()) {
    add_fact(KP_RANK_GPU_MIGRATIONS, 1);
    add_fact(KP_RANK_GPU_MIGRATED_BYTES, bytes);
    kp_lock_drop(&reports.lock);
  }
}

bool kp_attribution_start(kp_gpu_sink *sink) {
  kp_declare_node_metric(&device_time);
  kp_declare_node_metric(&device_launches);
  kp_declare_distribution(&launch_times);
  launches = kp_pages_take(sizeof *launches);
  reports.busy = kp_pages_take(sizeof *reports.busy);
  sink->launched = launched;
  sink->completed = completed;
  sink->dropped = dropped;
  sink->migrated = migrated;
  sink->allocated = kp_device_memory_allocated;
  sink->freed = kp_device_memory_freed;
  return launches && reports.busy;
}

uint64_t kp_attribution_devices(void) { return KP_LOAD(reports.devices); }

void kp_attribution_finish(void) {
  if (!begin_report()) {
    return;
  }
  reports.finished = true;
  kp_lock_drop(&reports.lock);
  uint64_t lost = kp_fact(KP_RANK_GPU_DROPPED);
  if (lost > 0) {
    kp_say("GPU times are too low: %" PRIu64 " of the device's records %s lost or never completed",
           lost, lost == 1 ? "was" : "were");
  }
}
