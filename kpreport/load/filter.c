#include "kpreport/load/filter.h"

#include <stdlib.h>

#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"

typedef enum { IGNORED, UNMATCHED, LEADS, KEPT } fate;

typedef struct {
  fate fate;
  uint32_t row;        /* in the new profile; that of the nearest ancestor for a node that goes */
  uint64_t kept_ranks; /* the most ranks that entered one of the kept nodes at or beneath it */
} node_plan;

typedef struct {
  const kp_profile *from;
  kp_profile *into;
  node_plan *nodes;
  uint32_t count;
} filtering;

static bool stays(const node_plan *node) { return node->fate >= LEADS; }

/* `seen` remembers the answer by string id, since many nodes share a label. */
static bool matches(const regex_t *pattern, const kp_profile *profile, uint32_t node,
                    int8_t *seen) {
  int8_t *answer = &seen[kp_row_key(profile, KP_TABLE_NODES, node).label];
  if (*answer == 0) {
    *answer = regexec(pattern, kp_node_label(profile, node), 0, NULL, 0) == 0 ? 1 : -1;
  }
  return *answer > 0;
}

static bool decide_fates(filtering *filter, const regex_t *focus, const regex_t *ignore) {
  const kp_profile *from = filter->from;
  node_plan *nodes = filter->nodes;
  int8_t *seen = calloc(from->strings.count, 2);
  if (!seen) {
    return false;
  }
  nodes[KP_ROOT].fate = focus ? LEADS : KEPT;
  for (uint32_t node = 1; node < filter->count; node++) {
    fate above = nodes[kp_node_parent(from, node)].fate;
    if (above != IGNORED && !(ignore && matches(ignore, from, node, seen))) {
      bool kept = above == KEPT || matches(focus, from, node, seen + from->strings.count);
      nodes[node].fate = kept ? KEPT : UNMATCHED;
    }
  }
  free(seen);
  for (uint32_t node = filter->count; node-- > 1;) {
    node_plan *parent = &nodes[kp_node_parent(from, node)];
    if (nodes[node].fate == KEPT) {
      nodes[node].kept_ranks = kp_get(from, KP_NODE_RANKS, node);
    }
    if (stays(&nodes[node]) && parent->fate != KEPT) {
      parent->fate = LEADS;
      parent->kept_ranks = kp_combine(KP_RULE_MAX, parent->kept_ranks, nodes[node].kept_ranks);
    }
  }
  return true;
}

static uint32_t copy_row(filtering *filter, kp_table table, kp_metric_range range, uint32_t row) {
  const kp_profile *from = filter->from;
  kp_profile *into = filter->into;
  kp_key key = kp_row_key(from, table, row);
  key.node = filter->nodes[key.node].row;
  key.label = kp_intern_text(into, kp_text(from, key.label));
  key.tag = kp_tables[table].tag_is_text ? kp_intern_text(into, kp_text(from, key.tag)) : key.tag;
  uint32_t copy = kp_row_add(into, table, key);
  for (kp_metric metric = range.first; metric < range.end && !into->failed; metric++) {
    /* Two warnings that now share a node may have come from the same ranks. */
    if (metric != KP_WARNING_RANKS || kp_get(into, metric, copy) == 0) {
      kp_put_cell(into, metric, copy, from, row);
    }
  }
  return copy;
}

static void copy_table(filtering *filter, kp_table table) {
  kp_metric_range range = kp_table_metrics(table);
  for (uint32_t row = 0; row < kp_row_count(filter->from, table) && !filter->into->failed; row++) {
    const node_plan *above = &filter->nodes[kp_row_key(filter->from, table, row).node];
    if (table == KP_TABLE_NODES) {
      node_plan *node = &filter->nodes[row];
      node->row = stays(node) ? copy_row(filter, table, range, row) : above->row;
    } else if (table != KP_TABLE_NODE_SPACES || stays(above)) {
      copy_row(filter, table, range, row);
    }
  }
}

/* Recomputes a metric that includes the children. `beneath` collects what a kept node lost, and
 * what a leading node keeps. */
static void trim_inclusive(filtering *filter, kp_metric metric) {
  const kp_profile *from = filter->from;
  uint32_t ranks = from->head.ranks;
  kp_stat *beneath = from->columns[metric] ? malloc(filter->count * sizeof *beneath) : NULL;
  filter->into->failed |= from->columns[metric] && !beneath;
  for (uint32_t node = 0; beneath && node < filter->count; node++) {
    beneath[node] = kp_stat_of(0, from->head.first_rank);
  }
  for (uint32_t node = filter->count; beneath && node-- > 0;) {
    const node_plan *plan = &filter->nodes[node];
    kp_stat whole = kp_get_stat(from, metric, node);
    kp_stat left =
        plan->fate == KEPT ? kp_stat_subtract(whole, beneath[node], ranks) : beneath[node];
    bool is_wall = node == KP_ROOT && metric == KP_NODE_TIME;
    if (stays(plan) && !is_wall && left.sum != whole.sum) {
      kp_set_stat(filter->into, metric, plan->row, left);
    }
    uint32_t parent = kp_node_parent(from, node);
    kp_stat passed = filter->nodes[parent].fate != KEPT ? left
                     : stays(plan)                      ? beneath[node]
                                                        : whole;
    beneath[parent] = kp_stat_add(beneath[parent], passed, ranks);
  }
  free(beneath);
}

static void clear_cell(kp_profile *profile, kp_metric metric, uint32_t row) {
  uint64_t *cells = profile->columns[metric];
  if (cells) {
    cells[row] = 0;
  }
}

static void trim_own_figures(filtering *filter, uint32_t node) {
  static const kp_metric own[] = {KP_NODE_SELF, KP_NODE_BYTES, KP_NODE_GPU_SELF,
                                  KP_NODE_GPU_LAUNCHES};
  kp_profile *into = filter->into;
  const node_plan *plan = &filter->nodes[node];
  if (kp_get_stat(into, KP_NODE_TIME, plan->row).sum !=
      kp_get_stat(filter->from, KP_NODE_TIME, node).sum) {
    clear_cell(into, KP_NODE_CALL_MIN, plan->row);
    clear_cell(into, KP_NODE_CALL_MAX, plan->row);
    kp_put_squares(into, KP_NODE_CALL_SQUARES, plan->row, KP_U128_MAX);
  }
  if (plan->fate != LEADS) {
    return;
  }
  for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
    kp_set_stat(into, own[i], plan->row, kp_stat_of(0, into->head.first_rank));
  }
  if (node != KP_ROOT) {
    clear_cell(into, KP_NODE_TOOL_OTHER, plan->row);
  }
  /* Only the ranks on which it leads somewhere count, and a merged profile does not say which. */
  if (node != KP_ROOT && plan->kept_ranks < kp_get(into, KP_NODE_RANKS, plan->row)) {
    kp_set_stat(into, KP_NODE_CALLS, plan->row, (kp_stat){.unknown = KP_UNKNOWN_ALL});
  }
}

/* A label that lost nothing keeps the spread that its ranks worked out before they were merged. */
static void restore_label_spreads(kp_profile *into, const kp_profile *from) {
  kp_metric_range range = kp_table_metrics(KP_TABLE_LABELS);
  for (uint32_t row = 0; row < kp_row_count(into, KP_TABLE_LABELS); row++) {
    kp_key key = kp_row_key(into, KP_TABLE_LABELS, row);
    key.label = kp_text_find(from, kp_text(into, key.label));
    uint32_t source = kp_row_find(from, KP_TABLE_LABELS, key);
    for (kp_metric metric = range.first; source != KP_NONE && metric < range.end; metric++) {
      kp_stat left = kp_get_stat(into, metric, row);
      kp_stat whole = kp_get_stat(from, metric, source);
      if (left.unknown && !(left.unknown & KP_UNKNOWN_MEAN) && left.sum == whole.sum) {
        kp_set_stat(into, metric, row, whole);
      }
    }
  }
}

static void set_rank_shares(kp_profile *profile) {
  kp_shares shares = {0};
  profile->failed |= !kp_shares_of_tree(&shares, profile);
  const struct {
    kp_metric metric;
    double value;
  } kept[] = {{KP_RANK_KERNEL, shares.kernels},
              {KP_RANK_MPI, shares.mpi},
              {KP_RANK_FENCE, shares.fences},
              {KP_RANK_GPU, shares.gpu}};
  bool alone = profile->head.ranks == 1 && kp_row_count(profile, KP_TABLE_RANKS) == 1;
  for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
    profile->unknown[kept[i].metric] |= !alone && profile->columns[kept[i].metric];
    kp_column_clear(profile, kept[i].metric);
    if (alone && kept[i].value > 0 && kept[i].value < 0x1p64) {
      kp_put(profile, kept[i].metric, 0, (uint64_t)kept[i].value);
    }
  }
}

static void fill(filtering *filter) {
  kp_profile *into = filter->into;
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    if (table != KP_TABLE_LABELS) {
      copy_table(filter, table);
    }
  }
  if (into->failed) {
    return;
  }
  trim_inclusive(filter, KP_NODE_TIME);
  trim_inclusive(filter, KP_NODE_GPU);
  for (uint32_t node = 0; node < filter->count; node++) {
    if (stays(&filter->nodes[node])) {
      trim_own_figures(filter, node);
    } else if (filter->nodes[kp_node_parent(filter->from, node)].fate == KEPT) {
      /* The part of recording it that fell outside it stays in its parent's time. */
      double around = kp_tool_time_of(filter->from, node).around_ns;
      kp_put(into, KP_NODE_TOOL_OTHER, filter->nodes[node].row,
             around > 0 && around < 0x1p64 ? (uint64_t)around : 0);
    }
  }
  /* Wall time stays, so what was filtered out becomes the root's own. */
  kp_derive_root_self(into);
  if (kp_derive_labels(into) && into->head.merged) {
    restore_label_spreads(into, filter->from);
  }
  for (kp_metric metric = 0; metric < KP_METRIC_COUNT; metric++) {
    into->unknown[metric] = filter->from->unknown[metric];
  }
  set_rank_shares(into);
}

kp_profile *kp_profile_filter(const kp_profile *profile, const regex_t *focus,
                              const regex_t *ignore) {
  filtering filter = {profile, kp_profile_new(&profile->head), NULL,
                      kp_row_count(profile, KP_TABLE_NODES)};
  filter.nodes = calloc(filter.count, sizeof *filter.nodes);
  bool ok = filter.into && filter.nodes && decide_fates(&filter, focus, ignore);
  if (ok) {
    fill(&filter);
  }
  free(filter.nodes);
  if (!ok || filter.into->failed) {
    kp_profile_free(filter.into);
    return NULL;
  }
  return filter.into;
}
