#include "kpreport/load/filter.h"

#include <stdlib.h>

#include "analysis/series/series.h"
#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"
#include "kpreport/base/memory.h"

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

static void decide_fates(filtering *filter, const regex_t *focus, const regex_t *ignore) {
  const kp_profile *from = filter->from;
  node_plan *nodes = filter->nodes;
  int8_t *seen = kp_xcalloc(from->strings.count, 2);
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
}

uint32_t kp_copy_key(kp_profile *into, const kp_profile *from, kp_table table, uint32_t row,
                     uint32_t node) {
  kp_key key = kp_row_key(from, table, row);
  key.node = node;
  if (!kp_table_of(from, table)->label_is_number) {
    key.label = kp_intern_text(into, kp_text(from, key.label));
  }
  if (kp_table_of(from, table)->tag_is_text) {
    key.tag = kp_intern_text(into, kp_text(from, key.tag));
  }
  uint32_t copy = kp_row_add(into, table, key);
  kp_check_memory(!into->failed);
  return copy;
}

static uint32_t copy_row(filtering *filter, kp_table table, uint32_t row) {
  const kp_profile *from = filter->from;
  kp_profile *into = filter->into;
  uint32_t node = filter->nodes[kp_row_key(from, table, row).node].row;
  uint32_t copy = kp_copy_key(into, from, table, row, node);
  KP_EACH_METRIC (metric, from, table) {
    /* Two warnings that now share a node may have come from the same ranks. */
    if (metric != KP_WARNING_RANKS || kp_get(into, metric, copy) == 0) {
      kp_put_cell(into, metric, copy, from, row);
    }
  }
  return copy;
}

static bool row_stays(const kp_table_info *table, const node_plan *node) {
  if (!table->has_node || table->outlives_node) {
    return true;
  }
  /* A derived row covers the node's subtree, while any other is the node's own. */
  return table->derived ? stays(node) : node->fate == KEPT;
}

static void copy_table(filtering *filter, kp_table table) {
  for (uint32_t row = 0; row < kp_row_count(filter->from, table); row++) {
    const node_plan *above = &filter->nodes[kp_row_key(filter->from, table, row).node];
    if (table == KP_TABLE_NODES) {
      node_plan *node = &filter->nodes[row];
      node->row = stays(node) ? copy_row(filter, table, row) : above->row;
    } else if (row_stays(kp_table_of(filter->from, table), above)) {
      copy_row(filter, table, row);
    }
  }
}

/* Recomputes a metric that includes the children. `beneath` collects what a kept node lost, and
 * what a leading node keeps. */
static void trim_inclusive(filtering *filter, kp_metric metric) {
  const kp_profile *from = filter->from;
  uint32_t ranks = from->head.ranks;
  kp_stat *beneath = kp_xcalloc(filter->count, sizeof *beneath);
  for (uint32_t node = 0; node < filter->count; node++) {
    beneath[node] = kp_stat_of(0, from->head.first_rank);
  }
  for (uint32_t node = filter->count; node-- > 0;) {
    const node_plan *plan = &filter->nodes[node];
    kp_stat whole = kp_get_stat(from, metric, node);
    kp_stat left =
        plan->fate == KEPT ? kp_stat_subtract(whole, beneath[node], ranks) : beneath[node];
    bool is_wall = node == KP_ROOT && metric == KP_NODE_TIME;
    if (stays(plan) && !is_wall && left.sum != whole.sum) {
      kp_set_stat(filter->into, metric, plan->row, left);
    }
    uint32_t parent = kp_node_parent(from, node);
    kp_stat passed = left;
    if (filter->nodes[parent].fate == KEPT) {
      passed = stays(plan) ? beneath[node] : whole;
    }
    beneath[parent] = kp_stat_add(beneath[parent], passed, ranks);
  }
  free(beneath);
}

/* A stat becomes `stat`, and any other cell 0. */
static void clear_cell(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat stat) {
  if (profile->columns[metric] && kp_rule_has_stat(kp_metric_of(profile, metric)->rule)) {
    kp_set_stat(profile, metric, row, stat);
  } else if (profile->columns[metric]) {
    ((uint64_t *)profile->columns[metric])[row] = 0;
  }
}

/* Whether a node that only leads to a match loses the metric. */
static bool is_own_work(const kp_profile *profile, kp_metric metric) {
  const kp_metric_info *info = kp_metric_of(profile, metric);
  bool is_amount = info->rule <= KP_RULE_SUM && metric != KP_NODE_CALLS && metric != KP_NODE_RANKS;
  bool stays_whole = info->source && kp_table_of(profile, info->source_table)->outlives_node;
  return is_amount && info->scope == KP_SCOPE_OWN && !stays_whole;
}

static void trim_own_figures(filtering *filter, uint32_t node) {
  kp_profile *into = filter->into;
  const node_plan *plan = &filter->nodes[node];
  bool lost_time = kp_get_stat(into, KP_NODE_TIME, plan->row).sum !=
                   kp_get_stat(filter->from, KP_NODE_TIME, node).sum;
  KP_EACH_METRIC (metric, into, KP_TABLE_NODES) {
    bool is_start_up = node == KP_ROOT && metric == KP_NODE_TOOL_OTHER;
    if (lost_time && metric == KP_NODE_CALL_SQUARES) {
      kp_put_squares(into, metric, plan->row, KP_U128_MAX);
    } else if (lost_time && kp_metric_of(into, metric)->scope == KP_SCOPE_CALL) {
      clear_cell(into, metric, plan->row, (kp_stat){.unknown = KP_UNKNOWN_ALL});
    } else if (plan->fate == LEADS && is_own_work(into, metric) && !is_start_up) {
      clear_cell(into, metric, plan->row, kp_stat_of(0, into->head.first_rank));
    }
  }
  /* Only the ranks on which it leads somewhere count, and a merged profile does not say which. */
  if (plan->fate == LEADS && node != KP_ROOT &&
      plan->kept_ranks < kp_get(into, KP_NODE_RANKS, plan->row)) {
    kp_set_stat(into, KP_NODE_CALLS, plan->row, (kp_stat){.unknown = KP_UNKNOWN_ALL});
  }
}

/* A label that lost nothing keeps the spread that its ranks worked out before they were merged. */
static void restore_label_spreads(kp_profile *into, const kp_profile *from) {
  for (uint32_t row = 0; row < kp_row_count(into, KP_TABLE_LABELS); row++) {
    kp_key key = kp_row_key(into, KP_TABLE_LABELS, row);
    key.label = kp_text_find(from, kp_text(into, key.label));
    uint32_t source = kp_row_find(from, KP_TABLE_LABELS, key);
    KP_EACH_METRIC (metric, into, KP_TABLE_LABELS) {
      if (source == KP_NONE || !kp_cells_are_stats(into, metric)) {
        continue;
      }
      kp_stat left = kp_get_stat(into, metric, row);
      kp_stat whole = kp_get_stat(from, metric, source);
      if (left.unknown && !(left.unknown & KP_UNKNOWN_MEAN) && left.sum == whole.sum) {
        kp_set_stat(into, metric, row, whole);
      }
    }
  }
}

void kp_set_rank_shares(kp_profile *profile) {
  kp_shares shares = {0};
  kp_check_memory(kp_shares_of_tree(&shares, profile));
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

/* Changes a cell of the series in the node's row for the bin of `key`, if it has one. */
static void change_bin(filtering *filter, kp_metric metric, kp_key key, uint32_t node,
                       kp_stat (*change)(kp_stat, kp_stat, uint32_t), kp_stat by) {
  kp_profile *into = filter->into;
  key.node = filter->nodes[node].row;
  uint32_t row = kp_row_find(into, kp_metric_of(into, metric)->table, key);
  if (row != KP_NONE) {
    kp_set_stat(into, metric, row, change(kp_get_stat(into, metric, row), by, into->head.ranks));
  }
}

/* As for the nodes' totals, a node that leads to a match has the time of what is kept beneath it,
 * and a kept node loses that of what goes. The root's time is wall time, and stays. */
static void copy_series(filtering *filter, kp_series_table series) {
  const kp_profile *from = filter->from;
  kp_metric time = series.metrics[KP_SERIES_TIME];
  kp_metric children = series.metrics[KP_SERIES_CHILDREN];
  const kp_stat zero = kp_stat_of(0, from->head.first_rank);
  for (uint32_t row = 0; row < kp_row_count(from, series.table); row++) {
    uint32_t node = kp_row_key(from, series.table, row).node;
    uint32_t copy = stays(&filter->nodes[node]) ? copy_row(filter, series.table, row) : KP_NONE;
    if (filter->nodes[node].fate == LEADS) {
      clear_cell(filter->into, children, copy, zero);
      clear_cell(filter->into, series.metrics[KP_SERIES_GPU], copy, zero);
      clear_cell(filter->into, series.metrics[KP_SERIES_LONGEST], copy, zero);
      clear_cell(filter->into, node == KP_ROOT ? KP_NO_METRIC : time, copy, zero);
    }
  }
  /* All that is added comes first, since a difference stops at 0. */
  for (int subtracting = 0; subtracting <= 1 && time && children; subtracting++) {
    for (uint32_t row = 0; row < kp_row_count(from, series.table); row++) {
      kp_key key = kp_row_key(from, series.table, row);
      fate own = filter->nodes[key.node].fate;
      fate above = filter->nodes[kp_node_parent(from, key.node)].fate;
      bool counts = subtracting ? own == IGNORED && above == KEPT : own == KEPT && above == LEADS;
      kp_stat amount = kp_get_stat(from, time, row);
      for (uint32_t node = key.node; counts && node != KP_ROOT;) {
        node = kp_node_parent(from, node);
        change_bin(filter, children, key, node, subtracting ? kp_stat_subtract : kp_stat_add,
                   amount);
        if (node != KP_ROOT) {
          change_bin(filter, time, key, node, subtracting ? kp_stat_subtract : kp_stat_add, amount);
        }
      }
    }
  }
}

static void fill(filtering *filter) {
  kp_profile *into = filter->into;
  kp_series_table series = kp_series_table_of(filter->from);
  kp_profile_add_schema(into, &filter->from->schema, &(kp_schema_map){0});
  for (kp_table table = 0; table < into->schema.table_count; table++) {
    if (table == series.table) {
      copy_series(filter, series);
    } else if (table != KP_TABLE_LABELS) {
      copy_table(filter, table);
    }
  }
  KP_EACH_METRIC (metric, into, KP_TABLE_NODES) {
    const kp_metric_info *info = kp_metric_of(into, metric);
    if (info->scope == KP_SCOPE_SUBTREE && info->rule == KP_RULE_TOTAL &&
        filter->from->columns[metric]) {
      trim_inclusive(filter, metric);
    }
  }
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
  memcpy(into->unknown, filter->from->unknown, sizeof into->unknown);
  kp_set_rank_shares(into);
}

kp_profile *kp_profile_filter(const kp_profile *profile, const regex_t *focus,
                              const regex_t *ignore) {
  filtering filter = {profile, kp_allocated(kp_profile_new(&profile->head)), NULL,
                      kp_row_count(profile, KP_TABLE_NODES)};
  filter.nodes = kp_xcalloc(filter.count, sizeof *filter.nodes);
  decide_fates(&filter, focus, ignore);
  fill(&filter);
  free(filter.nodes);
  kp_check_memory(!filter.into->failed);
  return filter.into;
}
