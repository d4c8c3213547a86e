#include "analysis/causes.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/status.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"

/* COUNTED_ABOVE: the node is part of the cause above it. COUNTS_CHILDREN: so are its children. */
enum { HAS_CHILDREN = 1, HOLDS_MPI = 2, COUNTED_ABOVE = 4, COUNTS_CHILDREN = 8 };

static uint8_t *find_roles(const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint8_t *roles = calloc(count, 1);
  for (uint32_t node = count; roles && node-- > 1;) {
    bool mpi = kp_node_kind(profile, node) == KP_KIND_MPI || (roles[node] & HOLDS_MPI);
    roles[kp_node_parent(profile, node)] |= HAS_CHILDREN | (mpi ? HOLDS_MPI : 0);
  }
  for (uint32_t node = 1; roles && node < count; node++) {
    kp_kind kind = kp_node_kind(profile, node);
    if (kind == KP_KIND_MPI || (roles[kp_node_parent(profile, node)] & COUNTS_CHILDREN)) {
      roles[node] |= COUNTED_ABOVE | COUNTS_CHILDREN;
    } else if (kind != KP_KIND_REGION && !(roles[node] & HOLDS_MPI)) {
      roles[node] |= COUNTS_CHILDREN;
    }
  }
  return roles;
}

static kp_cause cause_at(const kp_profile *profile, uint32_t node, uint8_t roles) {
  bool own = (roles & HAS_CHILDREN) && !(roles & COUNTS_CHILDREN);
  kp_stat time = kp_get_stat(profile, own ? KP_NODE_SELF : KP_NODE_TIME, node);
  kp_stat gpu = kp_gpu_stat(profile, own ? KP_NODE_GPU_SELF : KP_NODE_GPU, node);
  const kp_stat *deciding = kp_deciding(kp_node_kind(profile, node), &time, &gpu);
  double saving = kp_stat_max(deciding) - kp_stat_mean(deciding, profile->head.ranks);
  if (deciding == &gpu && saving > 0) {
    /* Estimates differ between ranks by their error alone. */
    kp_stat error = kp_gpu_error(profile, own ? KP_NODE_GPU_SELF : KP_NODE_GPU, node);
    saving = fmax(saving - kp_slowest_ns(&error, profile->head.ranks), 0);
  }
  return (kp_cause){.time = *deciding,
                    .saving_ns = saving,
                    .node = node,
                    .on_gpu = deciding == &gpu,
                    .own_time = own};
}

static int by_saving(const void *left, const void *right, void *profile) {
  const kp_cause *a = left;
  const kp_cause *b = right;
  KP_ORDER_BY(a->may_wait, b->may_wait)
  int order = KP_LARGER_FIRST(a->saving_ns, b->saving_ns);
  return order ? order : kp_compare_paths(profile, a->node, b->node);
}

static bool find_causes(const kp_profile *profile, bool worst_only, kp_causes *causes) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint32_t other_threads = kp_other_threads_node(profile);
  bool device_timed = kp_has_gpu_time(profile);
  bool mpi_hidden = kp_mpi_timing_of(profile) != KP_MPI_TIMED;
  uint8_t *roles = find_roles(profile);
  *causes =
      (kp_causes){.items = roles ? malloc((worst_only ? 1 : count) * sizeof *causes->items) : NULL};
  /* What a filter left out is the root's own time, and says nothing. */
  uint32_t first = kp_get_text(profile, KP_RUN_FILTER, 0)[0] ? 1 : KP_ROOT;
  for (uint32_t node = first; causes->items && node < count; node++) {
    kp_kind kind = kp_node_kind(profile, node);
    if ((roles[node] & COUNTED_ABOVE) || node == other_threads ||
        (kind == KP_KIND_FENCE && device_timed)) {
      continue;
    }
    kp_cause cause = cause_at(profile, node, roles[node]);
    cause.may_wait = mpi_hidden && (kind == KP_KIND_REGION || kind == KP_KIND_ROOT);
    causes->unknown += (cause.time.unknown & KP_UNKNOWN_MAX) != 0;
    if (cause.saving_ns > 0 && (!worst_only || causes->count == 0)) {
      causes->items[causes->count++] = cause;
    } else if (cause.saving_ns > 0 && by_saving(&cause, causes->items, (void *)profile) < 0) {
      causes->items[0] = cause;
    }
  }
  free(roles);
  if (causes->items) {
    qsort_r(causes->items, causes->count, sizeof *causes->items, by_saving, (void *)profile);
  }
  return causes->items != NULL;
}

bool kp_find_causes(const kp_profile *profile, kp_causes *causes) {
  return find_causes(profile, false, causes);
}

bool kp_find_worst_cause(const kp_profile *profile, kp_causes *causes) {
  return find_causes(profile, true, causes);
}
