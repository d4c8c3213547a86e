#include "libkpmpi/modules/prometheus/figures.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/modules/stall/stall.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/metrics.h"
#include "libkpmpi/record/process.h"
#include "libkpmpi/record/reading.h"

/* A path earns its label a series once it has taken this share of the run. */
static const double share_to_be_named = 0.005;

typedef struct {
  uint64_t calls;
  uint64_t time_ns;
  uint64_t device_ns;
} totals;

static kp_host_figures *host;
static kp_rank_figures *own;
static totals added[KP_NAME_SLOTS]; /* by this rank to each of the host's names */

void kp_figures_join(kp_host_figures *figures) {
  host = figures;
  memset(added, 0, sizeof added);
  atomic_fetch_add(&host->ranks_at_work, 1);
  own = &host->ranks[atomic_fetch_add(&host->ranks_joined, 1) % KP_MOST_HOST_RANKS];
}

bool kp_figures_leave(void) {
  own->is_ready = false;
  return atomic_fetch_sub(&host->ranks_at_work, 1) == 1;
}

/* The slot with that name, which is taken if it is new, wanted and there is room; else KP_NONE.
 * Labels that look the same once they are cut and escaped share one. */
static uint32_t slot_of(const kp_node *node, bool is_wanted) {
  char name[KP_NAME_SIZE];
  size_t length = kp_utf8_escape(name, sizeof name, node->label->text, node->label->length, true);
  uint64_t key = kp_hash_mix(kp_hash_bytes(name, length, 0), node->kind) | 1;
  for (uint64_t probe = key >> 1;; probe++) {
    kp_named_figures *named = &host->names[probe % KP_NAME_SLOTS];
    uint64_t found = atomic_load(&named->key);
    if (found == 0 && (!is_wanted || host->name_count >= KP_MOST_NAMES)) {
      return KP_NONE;
    }
    if (found == 0 && atomic_fetch_add(&host->name_count, 1) >= KP_MOST_NAMES) {
      return KP_NONE;
    }
    if (found == 0 && atomic_compare_exchange_strong(&named->key, &found, key)) {
      named->kind = node->kind;
      memcpy(named->name, name, length + 1);
      named->is_ready = true;
      found = key;
    } else if (found == 0) {
      atomic_fetch_sub(&host->name_count, 1);
    }
    if (found == key) {
      return (uint32_t)(probe % KP_NAME_SLOTS);
    }
  }
}

static const kp_node_metric *device_time_metric(void) {
  const kp_node_metric *metric = kp_declared_node_metrics();
  while (metric && (metric->number != KP_NODE_GPU_SELF || metric->read)) {
    metric = metric->next;
  }
  return metric;
}

/* What is around a node, whose time would count twice. */
typedef struct {
  bool same_label;
  bool kernel;
} enclosure;

static enclosure enclosure_of(const kp_node *node) {
  enclosure around = {0};
  for (const kp_node *at = node->parent; at; at = at->parent) {
    around.same_label |= at->label == node->label && at->kind == node->kind;
    around.kernel |= kp_kind_is_kokkos(at->kind);
  }
  return around;
}

static void add_node(const kp_node *node, totals figures, uint64_t values[KP_RANK_FIGURES],
                     totals named[KP_NAME_SLOTS]) {
  enclosure around = enclosure_of(node);
  if (kp_kind_is_kernel(node->kind)) {
    values[KP_FIGURE_LAUNCHES] += figures.calls;
  }
  if (kp_kind_is_kokkos(node->kind) && !around.kernel) {
    values[KP_FIGURE_KERNEL_TIME] += figures.time_ns;
  } else if (node->kind == KP_KIND_MPI) {
    values[KP_FIGURE_MPI_TIME] += figures.time_ns;
  }
  double least_ns = share_to_be_named * (double)values[KP_FIGURE_WALL];
  uint32_t slot =
      slot_of(node, (double)figures.time_ns >= least_ns || (double)figures.device_ns >= least_ns);
  if (slot != KP_NONE) {
    named[slot].calls += figures.calls;
    named[slot].time_ns += around.same_label ? 0 : figures.time_ns;
    named[slot].device_ns += figures.device_ns;
  }
}

/* To Prometheus a counter that falls has begun again from 0, so none ever does. */
static void raise_counter(_Atomic uint64_t *counter, uint64_t *own_part, uint64_t value) {
  if (value > *own_part) {
    atomic_fetch_add(counter, value - *own_part);
    *own_part = value;
  }
}

void kp_figures_publish(void) {
  static totals named[KP_NAME_SLOTS];
  memset(named, 0, sizeof named);
  kp_moment now = kp_clock_now();
  uint64_t rate = kp_clock_rate(now);
  uint64_t values[KP_RANK_FIGURES] = {[KP_FIGURE_WALL] =
                                          now.monotonic_ns - kp_clock_origin().monotonic_ns,
                                      [KP_FIGURE_RESIDENT] = kp_process_rss(),
                                      [KP_FIGURE_VIEWS] = kp_memory_live_bytes(),
                                      [KP_FIGURE_STALLED] = kp_stalled_ns()};
  const kp_node_metric *device_time = device_time_metric();
  for (uint32_t id = 1, count = kp_node_count(); id < count; id++) {
    const kp_node *node = kp_node_at(id);
    if (node->selected && node->kind != KP_KIND_MARK) {
      kp_reading reading = kp_node_read(node);
      totals figures = {reading.calls, kp_ticks_to_ns(reading.ticks, rate),
                        device_time ? KP_LOAD(node->slots[device_time->slot]) : 0};
      add_node(node, figures, values, named);
    }
  }
  for (uint32_t slot = 0; slot < KP_NAME_SLOTS; slot++) {
    kp_named_figures *shared = &host->names[slot];
    raise_counter(&shared->calls, &added[slot].calls, named[slot].calls);
    raise_counter(&shared->time_ns, &added[slot].time_ns, named[slot].time_ns);
    raise_counter(&shared->device_ns, &added[slot].device_ns, named[slot].device_ns);
  }
  for (int figure = 0; figure < KP_RANK_FIGURES; figure++) {
    bool is_counter = figure <= KP_FIGURE_LAUNCHES;
    if (!is_counter || values[figure] > own->values[figure]) {
      own->values[figure] = values[figure];
    }
  }
  if (!own->is_ready) {
    own->rank = kp_self()->rank;
    own->is_ready = true;
  }
}
