#include "analysis/outline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "formats/model/tree.h"

static kp_outline_row row_of(const kp_profile *profile, uint32_t node, uint32_t depth) {
  return (kp_outline_row){.label = kp_node_label(profile, node),
                          .kind = kp_node_kind(profile, node),
                          .node = node,
                          .depth = depth};
}

bool kp_outline_start(kp_outline *outline, const kp_profile *profile, kp_limits limits) {
  enum { FIRST_CAPACITY = 64 };
  *outline = (kp_outline){.rows = malloc(FIRST_CAPACITY * sizeof *outline->rows),
                          .count = KP_OUTLINE_ROOTS,
                          .capacity = FIRST_CAPACITY,
                          .device_timed = kp_has_gpu_time(profile),
                          .floor_ns = kp_floor_ns(profile, limits.threshold_pct)};
  uint32_t other_threads = kp_other_threads_node(profile);
  if (outline->rows) {
    outline->rows[KP_OUTLINE_MAIN] = row_of(profile, KP_ROOT, 0);
    outline->rows[KP_OUTLINE_OTHER_THREADS] =
        row_of(profile, other_threads == KP_NONE ? KP_ROOT : other_threads, 0);
  }
  return outline->rows != NULL;
}

kp_outline_row *kp_outline_add(kp_outline *outline, const kp_profile *profile, uint32_t parent,
                               uint32_t node) {
  if (outline->count == outline->capacity) {
    kp_outline_row *rows =
        realloc(outline->rows, (outline->count + outline->count / 2) * sizeof *rows);
    if (!rows) {
      return NULL;
    }
    outline->rows = rows;
    outline->capacity += outline->count / 2;
  }
  kp_outline_row *above = &outline->rows[parent];
  if (above->child_count++ == 0) {
    above->first_child = outline->count;
  }
  outline->rows[outline->count] = row_of(profile, node, above->depth + 1);
  return &outline->rows[outline->count++];
}

void kp_outline_free(kp_outline *outline) {
  free(outline->rows);
  free(outline->sources);
}

void kp_outline_prune(kp_outline *outline) {
  for (uint32_t parent = 0; parent < outline->count; parent++) {
    kp_outline_row *above = &outline->rows[parent];
    kp_outline_row *children = &outline->rows[above->first_child];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < above->child_count; i++) {
      kp_outline_row child = children[i];
      bool known = !((child.time.unknown | child.gpu.unknown) & KP_UNKNOWN_MAX);
      if (known && fmax((double)child.time.max, (double)child.gpu.max) < outline->floor_ns) {
        kp_hide(&above->hidden, (double)child.time.sum, (double)child.gpu.sum);
      } else {
        children[kept++] = child;
      }
    }
    memset(children + kept, 0, (above->child_count - kept) * sizeof *children);
    above->child_count = kept;
  }
}

static void describe_node(kp_outline_row *row, const kp_profile *profile, const kp_tree *tree) {
  const kp_tree_node *sums = &tree->nodes[row->node];
  row->time = kp_get_stat(profile, KP_NODE_TIME, row->node);
  row->gpu = kp_gpu_stat(profile, KP_NODE_GPU, row->node);
  row->gpu_error_ns = (double)kp_gpu_error(profile, KP_NODE_GPU, row->node).sum;
  row->calls = kp_get_sum(profile, KP_NODE_CALLS, row->node);
  row->kokkos_ns = sums->kokkos_ns;
  row->mpi_ns = sums->mpi_ns;
  row->kernel_calls = sums->kernel_calls;
  row->tool_ns = sums->tool_ns;
}

/* A region that only launches work is as costly as that work. */
static int by_larger_time(const void *left, const void *right) {
  const kp_outline_row *a = left;
  const kp_outline_row *b = right;
  KP_ORDER_BY(MAX(b->time.sum, b->gpu.sum), MAX(a->time.sum, a->gpu.sum))
  return kp_compare_names(a->label, a->kind, b->label, b->kind);
}

/* A node is shown if it passes the threshold, or leads to one that does. */
static bool *find_shown(const kp_profile *profile, double floor_ns) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  bool *shown = calloc(count, sizeof *shown);
  for (uint32_t node = count; shown && node-- > 1;) {
    kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
    kp_stat gpu = kp_gpu_stat(profile, KP_NODE_GPU, node);
    shown[node] |= kp_passes(&time, &gpu, profile->head.ranks, floor_ns);
    shown[kp_node_parent(profile, node)] |= shown[node];
  }
  return shown;
}

static bool add_children(kp_outline *outline, const kp_profile *profile, const kp_tree *tree,
                         const bool *shown, uint32_t parent) {
  const kp_tree_node *above = &tree->nodes[outline->rows[parent].node];
  for (uint32_t node = above->first_child; node != KP_NONE; node = tree->nodes[node].next_sibling) {
    if (tree->nodes[node].other_threads != above->other_threads) {
      continue;
    }
    if (!shown[node]) {
      kp_hide(&outline->rows[parent].hidden, (double)kp_get_stat(profile, KP_NODE_TIME, node).sum,
              (double)kp_gpu_stat(profile, KP_NODE_GPU, node).sum);
      outline->hidden_nodes += tree->nodes[node].size;
      continue;
    }
    kp_outline_row *row = kp_outline_add(outline, profile, parent, node);
    if (!row) {
      return false;
    }
    describe_node(row, profile, tree);
  }
  const kp_outline_row *done = &outline->rows[parent];
  if (outline->device_timed) {
    qsort(outline->rows + done->first_child, done->child_count, sizeof *done, by_larger_time);
  }
  return true;
}

bool kp_outline_top_down(kp_outline *outline, const kp_profile *profile, kp_limits limits) {
  kp_tree tree = {0};
  bool ok = kp_outline_start(outline, profile, limits) && kp_tree_build(&tree, profile);
  bool *shown = ok ? find_shown(profile, outline->floor_ns) : NULL;
  ok = shown != NULL;
  for (uint32_t parent = 0; ok && parent < outline->count; parent++) {
    kp_outline_row *row = &outline->rows[parent];
    if (parent == KP_OUTLINE_OTHER_THREADS && row->node == KP_ROOT) {
      continue;
    }
    if (parent < KP_OUTLINE_ROOTS) {
      describe_node(row, profile, &tree);
    }
    if (limits.depth && row->depth == limits.depth) {
      outline->cut_by_depth |= tree.nodes[row->node].size > 1;
    } else {
      ok = add_children(outline, profile, &tree, shown, parent);
    }
  }
  free(shown);
  kp_tree_free(&tree);
  return ok;
}
