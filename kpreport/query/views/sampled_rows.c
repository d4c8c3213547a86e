#include "kpreport/query/views/sampled_rows.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"

/* With fewer samples on its slowest rank, a row's imbalance would be mostly chance. */
enum { SAMPLES_FOR_SPREAD = 20 };

struct kp_added {
  kp_stat self;
  kp_stat time;
  kp_sample_sum spread;
  double estimated; /* the part of `spread` that comes from samples, summed over ranks */
  bool spread_is_measured;
  kp_site_weights lines;
};

const char *kp_row_kind_name(uint32_t kind) {
  static const char *const names[] = {"function", "library", "off-cpu", "unknown"};
  return kind >= KP_ROW_FUNCTION && kind < KP_ROW_KIND_COUNT ? names[kind - KP_ROW_FUNCTION]
                                                             : kp_kind_name(kind);
}

kp_site kp_site_to_show(const kp_stack *stack) {
  static const char unknown[] = "[unknown function]";
  const kp_site *site = kp_charged_site(stack);
  if (site) {
    return *site;
  }
  return (kp_site){.function = stack->beneath ? stack->beneath->site.function : unknown};
}

bool kp_frame_is_shown(const kp_stack *stack, uint32_t frame) {
  const kp_stack_frame *item = &stack->frames[frame];
  return item->code != KP_CODE_RUNTIME && (!item->is_nameless || frame >= stack->charged);
}

static uint64_t whole(double value) { return value > 0 ? (uint64_t)fmin(round(value), 1e19) : 0; }

kp_stat kp_scaled_stat(kp_stat stat, double factor) {
  if (factor != 1) {
    stat.sum = whole((double)stat.sum * factor);
    stat.squares = (kp_u128)fmin(fmax((double)stat.squares * factor * factor, 0), 1e38);
    stat.min = whole((double)stat.min * factor);
    stat.max = whole((double)stat.max * factor);
  }
  return stat;
}

kp_stat kp_take_gap(kp_sampled_time *sampled, const kp_profile *profile, uint32_t row) {
  double *left = &sampled->unsampled[kp_row_key(profile, sampled->tables.gaps, row).node];
  kp_stat time = kp_get_stat(profile, sampled->tables.gap_time, row);
  double mean = kp_stat_mean(&time, profile->head.ranks);
  double taken = fmin(mean, *left);
  *left -= taken;
  return kp_scaled_stat(time, mean > 0 ? taken / mean : 1);
}

uint32_t kp_row_child(kp_row_builder *rows, uint32_t parent, const char *label, uint32_t kind) {
  uint32_t next = kp_row_count(rows->tree, KP_TABLE_NODES);
  kp_key key = {parent, kp_intern_text(rows->tree, label), kind};
  uint32_t node = kp_row_add(rows->tree, KP_TABLE_NODES, key);
  kp_check_memory(!rows->tree->failed);
  if (node == next) {
    rows->first = node - rows->count;
    rows->added = kp_xgrow(rows->added, rows->count, sizeof *rows->added);
    rows->added[rows->count++] = (struct kp_added){0};
  }
  return node;
}

void kp_row_weigh_line(kp_row_builder *rows, uint32_t node, kp_site site, double weight) {
  if (site.file) {
    kp_weigh_site(&rows->added[node - rows->first].lines, site, round(weight));
  }
}

uint32_t kp_row_of_function(kp_row_builder *rows, uint32_t parent, kp_site site, double weight) {
  uint32_t node = kp_row_child(rows, parent, site.function, KP_ROW_FUNCTION);
  kp_row_weigh_line(rows, node, site, weight);
  return node;
}

void kp_row_add_measured(kp_row_builder *rows, uint32_t node, kp_stat time) {
  struct kp_added *row = &rows->added[node - rows->first];
  const kp_profile *profile = rows->profile;
  row->self = kp_stat_add(row->self, time, profile->head.ranks);
  /* The stat of two ranks holds the figure of each. */
  if (time.unknown || profile->head.ranks != 2 || kp_row_count(profile, KP_TABLE_RANKS) != 2) {
    return;
  }
  for (uint32_t i = 0; i < 2; i++) {
    uint32_t rank = kp_row_key(profile, KP_TABLE_RANKS, i).tag;
    if (rank < KP_MAX_RANKS_SAMPLED_APART) {
      uint64_t *sum = &row->spread.of_rank[rank];
      *sum = kp_add_u64(*sum, rank == time.max_rank ? time.max : time.min);
      row->spread_is_measured = true;
    }
  }
}

static kp_stat stat_of_mean(const kp_profile *profile, double mean) {
  if (profile->head.ranks == 1) {
    return kp_stat_of(whole(mean), profile->head.first_rank);
  }
  return (kp_stat){.sum = (kp_u128)whole(mean) * profile->head.ranks, .unknown = KP_UNKNOWN_SPREAD};
}

void kp_row_add_mean(kp_row_builder *rows, uint32_t node, double time) {
  kp_row_add_measured(rows, node, stat_of_mean(rows->profile, time));
}

void kp_row_add_spread(kp_row_builder *rows, uint32_t node, const kp_stretch *stretch,
                       double time) {
  const kp_profile *profile = rows->profile;
  struct kp_added *row = &rows->added[node - rows->first];
  kp_sample_sum *spread = &row->spread;
  if (row->spread_is_measured) {
    return;
  }
  row->estimated += time * profile->head.ranks;
  uint32_t rank = kp_row_key(profile, rows->sampled->tables.samples, stretch->row).tag;
  if (rank < KP_MAX_RANKS_SAMPLED_APART) {
    spread->of_rank[rank] = kp_add_u64(spread->of_rank[rank], whole(time * profile->head.ranks));
  } else {
    spread->joined = kp_stat_add(spread->joined, stat_of_mean(profile, time), profile->head.ranks);
  }
}

void kp_row_add_sampled(kp_row_builder *rows, uint32_t node, const kp_stretch *stretch,
                        double time) {
  kp_row_add_mean(rows, node, time);
  kp_row_add_spread(rows, node, stretch, time);
}

static void add_to_parent(struct kp_added *parent, const struct kp_added *child, uint32_t ranks) {
  parent->time = kp_stat_add(parent->time, child->time, ranks);
  parent->estimated += child->estimated;
  parent->spread.joined = kp_stat_add(parent->spread.joined, child->spread.joined, ranks);
  for (int rank = 0; rank < KP_MAX_RANKS_SAMPLED_APART; rank++) {
    parent->spread.of_rank[rank] =
        kp_add_u64(parent->spread.of_rank[rank], child->spread.of_rank[rank]);
  }
}

/* A sum has only its mean, so its spread is that of the samples in it. */
static kp_stat time_with_spread(const kp_row_builder *rows, const struct kp_added *row) {
  kp_stat sampled = kp_sample_sum_stat(&row->spread, rows->profile);
  double ratio = (double)row->time.sum / (double)sampled.sum;
  bool is_enough = row->estimated < 0.1 * (double)sampled.sum ||
                   (double)sampled.max >= SAMPLES_FOR_SPREAD * rows->sampled->period_ns;
  bool covers_it = fabs(ratio - 1) <= 0.1;
  if (row->time.unknown != KP_UNKNOWN_SPREAD || sampled.unknown || !is_enough || !covers_it) {
    return row->time;
  }
  kp_stat time = kp_scaled_stat(sampled, ratio);
  time.sum = row->time.sum;
  uint64_t longest_run = kp_get_stat(rows->profile, KP_NODE_TIME, KP_ROOT).max;
  if (time.max > longest_run && time.sum <= (kp_u128)longest_run * rows->profile->head.ranks) {
    time.max = longest_run;
  }
  return time;
}

void kp_rows_finish(kp_row_builder *rows) {
  kp_profile *tree = rows->tree;
  uint32_t ranks = rows->profile->head.ranks;
  for (uint32_t node = rows->first + rows->count; node-- > rows->first;) {
    struct kp_added *row = &rows->added[node - rows->first];
    uint32_t parent = kp_node_parent(tree, node);
    row->time = kp_stat_add(row->time, row->self, ranks);
    if (parent >= rows->first) {
      add_to_parent(&rows->added[parent - rows->first], row, ranks);
    }
    kp_set_stat(tree, KP_NODE_TIME, node, time_with_spread(rows, row));
    kp_set_stat(tree, KP_NODE_SELF, node, row->self);
    if (kp_row_key(tree, KP_TABLE_NODES, node).tag >= KP_ROW_FUNCTION) {
      kp_set_stat(tree, KP_NODE_CALLS, node, (kp_stat){.unknown = KP_UNKNOWN_ALL});
    }
    kp_site site = kp_take_heaviest_site(&row->lines).site;
    if (site.function) {
      char *text = kp_allocated(kp_site_as_backtrace(&site));
      kp_put_text(tree, KP_NODE_SITE, node, text);
      free(text);
    }
  }
  free(rows->added);
  kp_check_memory(!tree->failed);
}
