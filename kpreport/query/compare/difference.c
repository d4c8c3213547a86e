#include "kpreport/query/compare/difference.h"

#include <math.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

static const double least_change_of_own_time = 0.01; /* as a share of the wall time */

typedef struct {
  const kp_aligned_runs *aligned;
  kp_difference_row *rows; /* by node */
  uint32_t *children;      /* all nodes but the root, by parent and then by falling change */
  uint32_t *first_child;   /* by node: its place in `children` */
  bool *shown;             /* by node: it, or a node beneath it, reaches the least share */
  uint32_t other_threads;  /* the node whose time is no part of its parent's, or KP_NONE */
} tree;

static kp_levels levels_if_known(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                                 kp_part part) {
  return aligned->known[measure] ? kp_node_levels(aligned, measure, node, part)
                                 : (kp_levels){NAN, NAN};
}

static kp_difference_row row_of(const kp_aligned_runs *aligned, uint32_t node) {
  uint8_t sides = aligned->nodes[node].sides;
  return (kp_difference_row){
      node,
      .on_side = {sides & KP_IN_BASE, sides & KP_IN_NEW},
      .time = levels_if_known(aligned, KP_MEASURE_TIME, node, KP_PART_MEAN),
      .slowest = levels_if_known(aligned, KP_MEASURE_TIME, node, KP_PART_MAX),
      .gpu = levels_if_known(aligned, KP_MEASURE_GPU, node, KP_PART_MEAN),
      .calls = levels_if_known(aligned, KP_MEASURE_CALLS, node, KP_PART_MEAN),
      .peak = levels_if_known(aligned, KP_MEASURE_PEAK, node, KP_PART_MAX)};
}

static double size_of_change(const kp_difference_row *row) {
  return fmax(0, fmax(fabs(kp_growth(row->time)), fabs(kp_growth(row->gpu))));
}

static int by_parent_and_change(const void *left, const void *right, void *context) {
  const tree *t = context;
  uint32_t a = *(const uint32_t *)left;
  uint32_t b = *(const uint32_t *)right;
  KP_ORDER_BY(kp_node_parent(t->aligned->paths, a), kp_node_parent(t->aligned->paths, b))
  KP_ORDER_BY(size_of_change(&t->rows[b]), size_of_change(&t->rows[a]))
  return a < b ? -1 : 1;
}

/* Without a row for it, a change in the code between a node's children would show nowhere. */
static void list_own_time(kp_difference *difference, const tree *t, const kp_difference_row *row) {
  const kp_aligned_runs *aligned = t->aligned;
  const kp_levels unknown = {NAN, NAN};
  kp_difference_row own = {row->node, row->depth + 1, true,    {true, true}, row->time,
                           unknown,   unknown,        unknown, unknown};
  for (uint32_t at = t->first_child[row->node];
       at + 1 < aligned->count && kp_node_parent(aligned->paths, t->children[at]) == row->node;
       at++) {
    const kp_difference_row *child = &t->rows[t->children[at]];
    if (aligned->nodes[child->node].role != KP_ROLE_SPACE && child->node != t->other_threads) {
      own.time.base = fmax(0, own.time.base - child->time.base);
      own.time.new = fmax(0, own.time.new - child->time.new);
    }
  }
  bool has_children = own.time.base < row->time.base || own.time.new < row->time.new;
  if (has_children && !aligned->index->by_label &&
      fabs(kp_growth(own.time)) >= least_change_of_own_time * aligned->wall.base) {
    difference->nodes[difference->node_count++] = own;
  }
}

static void list_subtree(kp_difference *difference, const tree *t, uint32_t node, uint32_t depth) {
  const kp_aligned_runs *aligned = t->aligned;
  kp_difference_row row = t->rows[node];
  if (!aligned->nodes[node].sides || aligned->nodes[node].role == KP_ROLE_IGNORED) {
    return;
  }
  row.depth = depth;
  if (aligned->nodes[node].role == KP_ROLE_SPACE) {
    difference->spaces[difference->space_count++] = row;
  } else if (t->shown[node]) {
    difference->nodes[difference->node_count++] = row;
  } else {
    difference->hidden_count++;
  }
  for (uint32_t at = t->first_child[node];
       at + 1 < aligned->count && kp_node_parent(aligned->paths, t->children[at]) == node; at++) {
    list_subtree(difference, t, t->children[at], depth + 1);
  }
  if (t->shown[node] && aligned->nodes[node].role != KP_ROLE_SPACE) {
    list_own_time(difference, t, &row);
  }
}

static void note_circumstances(kp_comparison *c) {
  for (size_t run = 0; run < c->run_counts[KP_BASE] + c->run_counts[KP_NEW]; run++) {
    if (!c->runs[run].complete) {
      kp_add_note(&c->index, "%s is incomplete.", c->runs[run].source);
    }
  }
  const kp_indexed_run *base = &c->runs[0];
  const kp_indexed_run *new = &c->runs[c->run_counts[KP_BASE]];
  if (base->timing && new->timing && base->timing != new->timing) {
    kp_add_note(&c->index, "The timing methods differ: %s and %s.", kp_timing_name(base->timing),
                kp_timing_name(new->timing));
  }
  if (c->index.by_label) {
    kp_add_note(&c->index, "Shown by label, because some runs have no call paths.");
  }
}

bool kp_find_difference(kp_difference *difference, kp_comparison *comparison, kp_error *error) {
  *difference = (kp_difference){0};
  note_circumstances(comparison);
  kp_match_shifted_labels(comparison);
  if (!kp_path_index_apply_rules(&comparison->index, error)) {
    return false;
  }
  kp_aligned_runs aligned;
  kp_align_runs(&aligned, comparison);
  tree t = {&aligned,
            kp_xcalloc(aligned.count, sizeof *t.rows),
            kp_xcalloc(aligned.count, sizeof *t.children),
            kp_xcalloc(aligned.count, sizeof *t.first_child),
            kp_xcalloc(aligned.count, sizeof *t.shown),
            kp_other_threads_node(aligned.paths)};
  for (uint32_t node = aligned.count; node-- > 0;) {
    t.rows[node] = row_of(&aligned, node);
    t.shown[node] |= node == KP_ROOT || comparison->index.rules->min_share == 0 ||
                     kp_is_costly(&aligned, t.rows[node].slowest) ||
                     kp_is_costly(&aligned, t.rows[node].gpu);
    t.shown[kp_node_parent(aligned.paths, node)] |= t.shown[node];
    t.children[node] = node + 1;
  }
  qsort_r(t.children, aligned.count - 1, sizeof *t.children, by_parent_and_change, &t);
  for (uint32_t at = aligned.count - 1; at-- > 0;) {
    t.first_child[kp_node_parent(aligned.paths, t.children[at])] = at;
  }
  difference->nodes = kp_xcalloc(2 * (size_t)aligned.count, sizeof *difference->nodes);
  difference->spaces = kp_xcalloc(aligned.count, sizeof *difference->spaces);

  list_subtree(difference, &t, KP_ROOT, 0);
  free(t.rows);
  free(t.shown);
  free(t.children);
  free(t.first_child);
  kp_aligned_runs_free(&aligned);
  return true;
}

void kp_difference_free(kp_difference *difference) {
  free(difference->nodes);
  free(difference->spaces);
}
