/* The bottom-up outline. Every node is a source of self time, with a cursor that climbs its path
 * one level for each level of the outline. A row owns a run of the sources, and its children split
 * that run by the label under the cursor. Runs under the threshold are not split further, so the
 * work follows what is shown and not the sum of all paths' lengths. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/outline.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"

typedef struct {
  uint32_t leaf;
  uint32_t cursor; /* KP_NONE once past the top */
  uint32_t name;   /* of the cursor: equal for equal labels and kinds */
} source;

/* What the inner loops need of a node. */
typedef struct {
  uint32_t up;
  bool in_kokkos;
  bool other_threads;
  double tool_ns; /* in its self time */
} node_facts;

typedef struct {
  kp_outline *outline;
  const kp_profile *profile;
  node_facts *nodes;
  source *sources;
} builder;

static void gather_node_facts(builder *build) {
  const kp_profile *profile = build->profile;
  uint32_t other_threads = kp_other_threads_node(profile);
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    node_facts *parent = &build->nodes[key.node];
    kp_tool_time tool = kp_tool_time_of(profile, node);
    build->nodes[node] = (node_facts){
        .up = key.node == KP_ROOT || key.node == other_threads ? KP_NONE : key.node,
        .in_kokkos = kp_kind_is_kokkos(key.tag) || parent->in_kokkos,
        .other_threads = node == other_threads || parent->other_threads,
        .tool_ns = tool.inside_ns,
    };
    if (node != KP_ROOT && node != other_threads) {
      parent->tool_ns += tool.around_ns;
    }
  }
}

static void list_sources(builder *build, uint32_t root) {
  kp_outline *outline = build->outline;
  kp_outline_row *row = &outline->rows[root];
  row->first_source = outline->source_count;
  for (uint32_t node = 0; node < kp_row_count(build->profile, KP_TABLE_NODES); node++) {
    bool is_top = root == KP_OUTLINE_OTHER_THREADS && node == row->node;
    if (build->nodes[node].other_threads == (root == KP_OUTLINE_OTHER_THREADS) && !is_top &&
        kp_node_kind(build->profile, node) != KP_KIND_MARK) {
      build->sources[outline->source_count++] = (source){node, node, 0};
    }
  }
  row->source_count = outline->source_count - row->first_source;
}

/* One metric, added up over a run of sources. */
typedef struct {
  kp_stat largest;
  kp_u128 sum;
  double slowest; /* no rank has more */
  uint32_t unknown;
} total;

static bool add_to_total(total *into, const kp_stat *stat, uint32_t ranks) {
  bool largest = stat->sum > into->largest.sum;
  if (largest) {
    into->largest = *stat;
  }
  into->sum = kp_add_u128(into->sum, stat->sum);
  into->slowest += kp_slowest_ns(stat, ranks);
  into->unknown |= stat->unknown & KP_UNKNOWN_MEAN;
  return largest;
}

/* Self times are never negative, so a part or a whole with the same sum is equal on every rank. */
static kp_stat stat_of_total(const total *from, const kp_stat *whole, const kp_head *head) {
  if (from->unknown) {
    return (kp_stat){.unknown = KP_UNKNOWN_ALL};
  }
  if (from->sum == 0) {
    return kp_stat_of(0, head->first_rank);
  }
  if (from->sum == from->largest.sum) {
    return from->largest;
  }
  if (from->sum == whole->sum && !whole->unknown) {
    return *whole;
  }
  kp_stat rest = {.sum = from->sum - from->largest.sum};
  return kp_stat_add(from->largest, rest, head->ranks);
}

/* Fills in the figures of a row whose sources are set, and returns the most that a rank can have.
 */
static double add_up(const builder *build, const kp_outline_row *parent, kp_outline_row *row) {
  const kp_profile *profile = build->profile;
  total time = {0};
  total gpu = {0};
  for (uint32_t i = row->first_source; i < row->first_source + row->source_count; i++) {
    source from = build->sources[i];
    const node_facts *leaf = &build->nodes[from.leaf];
    kp_stat self = kp_get_stat(profile, KP_NODE_SELF, from.leaf);
    if (add_to_total(&time, &self, profile->head.ranks) && row->depth > 0) {
      row->node = from.cursor;
    }
    if (build->outline->device_timed) {
      kp_stat device = kp_gpu_stat(profile, KP_NODE_GPU_SELF, from.leaf);
      add_to_total(&gpu, &device, profile->head.ranks);
      row->gpu_error_ns += (double)kp_gpu_error(profile, KP_NODE_GPU_SELF, from.leaf).sum;
    }
    row->calls += kp_get_sum(profile, KP_NODE_CALLS, from.leaf);
    if (leaf->in_kokkos) {
      row->kokkos_ns += (double)self.sum;
    }
    row->tool_ns += leaf->tool_ns;
  }
  /* What the row is a part of: its parent, or at the top its label. */
  kp_key key = kp_row_key(profile, KP_TABLE_NODES, row->node);
  key.node = KP_ROOT;
  uint32_t label = parent->depth == 0 ? kp_row_find(profile, KP_TABLE_LABELS, key) : KP_NONE;
  kp_stat whole_time = label == KP_NONE ? parent->time : kp_get_stat(profile, KP_LABEL_SELF, label);
  kp_stat whole_gpu =
      label == KP_NONE ? parent->gpu : kp_gpu_stat(profile, KP_LABEL_GPU_SELF, label);
  row->time = stat_of_total(&time, &whole_time, &profile->head);
  row->gpu = stat_of_total(&gpu, &whole_gpu, &profile->head);
  return time.unknown ? INFINITY : fmax(time.slowest, gpu.slowest);
}

static int by_name(const void *left, const void *right) {
  const source *a = left;
  const source *b = right;
  return a->name != b->name ? KP_LARGER_FIRST(b->name, a->name) : (int)a->leaf - (int)b->leaf;
}

/* Moves the cursors up, and groups the row's sources by name, with those past the top last. */
static void split_sources(builder *build, const kp_outline_row *row) {
  source *run = build->sources + row->first_source;
  for (source *at = run; at < run + row->source_count; at++) {
    if (row->depth > 0) {
      at->cursor = build->nodes[at->cursor].up;
    }
    at->name = KP_NONE;
    if (at->cursor != KP_NONE) {
      kp_key key = kp_row_key(build->profile, KP_TABLE_NODES, at->cursor);
      at->name = key.label * KP_KIND_COUNT + key.tag;
    }
  }
  qsort(run, row->source_count, sizeof *run, by_name);
}

static bool add_caller(builder *build, uint32_t parent, uint32_t first, uint32_t count) {
  kp_outline *outline = build->outline;
  kp_outline_row *row =
      kp_outline_add(outline, build->profile, parent, build->sources[first].cursor);
  if (!row) {
    return false;
  }
  kp_outline_row *above = &outline->rows[parent];
  row->first_source = first;
  row->source_count = count;
  double slowest = add_up(build, above, row);
  if (slowest < outline->floor_ns || slowest == 0) {
    if (slowest > 0) {
      kp_hide(&above->hidden, (double)row->time.sum, (double)row->gpu.sum);
    }
    above->child_count--;
    outline->count--;
  }
  return true;
}

static int by_cost(const void *left, const void *right, void *context) {
  const kp_outline_row *a = left;
  const kp_outline_row *b = right;
  bool device_timed = ((const kp_outline *)context)->device_timed;
  KP_ORDER_BY(kp_cost(b->kind, &b->time, &b->gpu, device_timed),
              kp_cost(a->kind, &a->time, &a->gpu, device_timed))
  KP_ORDER_BY(b->time.sum, a->time.sum)
  return kp_compare_names(a->label, a->kind, b->label, b->kind);
}

static bool add_callers(builder *build, uint32_t parent, bool too_deep) {
  kp_outline *outline = build->outline;
  const source *sources = build->sources;
  uint32_t first = outline->rows[parent].first_source;
  uint32_t end = first + outline->rows[parent].source_count;
  split_sources(build, &outline->rows[parent]);
  for (uint32_t next = first; first < end && sources[first].name != KP_NONE; first = next) {
    while (next < end && sources[next].name == sources[first].name) {
      next++;
    }
    if (too_deep) {
      outline->cut_by_depth = true;
    } else if (!add_caller(build, parent, first, next - first)) {
      return false;
    }
  }
  const kp_outline_row *done = &outline->rows[parent];
  qsort_r(outline->rows + done->first_child, done->child_count, sizeof *done, by_cost, outline);
  return true;
}

static bool add_rows(builder *build, kp_limits limits) {
  kp_outline *outline = build->outline;
  const kp_outline_row nothing = {.depth = 1};
  gather_node_facts(build);
  for (uint32_t root = 0; root < KP_OUTLINE_ROOTS; root++) {
    list_sources(build, root);
    if (outline->rows[root].source_count > 0) {
      add_up(build, &nothing, &outline->rows[root]);
    }
  }
  for (uint32_t parent = 0; parent < outline->count; parent++) {
    if (!add_callers(build, parent, limits.depth && outline->rows[parent].depth == limits.depth)) {
      return false;
    }
  }
  for (uint32_t i = 0; i < outline->source_count; i++) {
    outline->sources[i] = build->sources[i].leaf;
  }
  kp_outline_prune(outline);
  return true;
}

bool kp_outline_bottom_up(kp_outline *outline, const kp_profile *profile, kp_limits limits) {
  size_t count = kp_row_count(profile, KP_TABLE_NODES);
  bool ok = kp_outline_start(outline, profile, limits);
  builder build = {outline, profile, calloc(count, sizeof *build.nodes),
                   calloc(count, sizeof *build.sources)};
  outline->sources = calloc(count, sizeof *outline->sources);
  ok = ok && outline->sources && build.nodes && build.sources && add_rows(&build, limits);
  free(build.nodes);
  free(build.sources);
  return ok;
}
