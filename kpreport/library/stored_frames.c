#include "kpreport/library/stored_frames.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/series/window.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/render/json/order.h"

static double id_of(const kpmpi_profile *profile, uint32_t node) {
  return node == KP_ROOT ? NAN : profile->tree.nodes[node].position - 1.0;
}

void kp_add_place_columns(kp_frame *frame) {
  kp_frame_integers(frame, "node");
  kp_frame_texts(frame, "path");
}

void kp_set_place(kp_frame *frame, size_t row, const kpmpi_profile *profile, uint32_t node) {
  char *path = kp_allocated(kp_node_path_text(profile->model, node));
  kp_frame_integers(frame, "node")[row] = id_of(profile, node);
  kp_frame_texts(frame, "path")[row] = kp_frame_text(frame, path);
  free(path);
}

/* Some rows of a table. */
typedef struct {
  kp_frame *frame;
  const kpmpi_profile *profile;
  const kp_profile *model;
  kp_table table;
  const uint32_t *rows;
  uint32_t count;
} listing;

static void add_places(const listing *list) {
  kp_add_place_columns(list->frame);
  for (uint32_t i = 0; i < list->count; i++) {
    uint32_t row = list->rows[i];
    uint32_t node = kp_row_key(list->model, list->table, row).node;
    kp_set_place(list->frame, i, list->profile, list->table == KP_TABLE_NODES ? row : node);
  }
}

static void add_ancestry(const listing *list) {
  double *parents = kp_frame_integers(list->frame, "parent");
  double *depths = kp_frame_integers(list->frame, "depth");
  for (uint32_t i = 0; i < list->count; i++) {
    parents[i] = id_of(list->profile, kp_node_parent(list->model, list->rows[i]));
    depths[i] = list->profile->tree.nodes[list->rows[i]].depth - 1;
  }
}

static void add_key_part(const listing *list, bool is_tag) {
  const kp_table_info *info = kp_table_of(list->model, list->table);
  const char *name = is_tag ? info->tag : info->label;
  if (!name) {
    return;
  }
  bool is_kind = is_tag && info->tag_is_kind;
  bool is_text = is_kind || (is_tag ? info->tag_is_text : !info->label_is_number);
  int32_t *texts = is_text ? kp_frame_texts(list->frame, name) : NULL;
  double *numbers = is_text ? NULL : kp_frame_integers(list->frame, name);
  for (uint32_t i = 0; i < list->count; i++) {
    kp_key key = kp_row_key(list->model, list->table, list->rows[i]);
    uint32_t part = is_tag ? key.tag : key.label;
    if (is_text) {
      texts[i] =
          kp_frame_text(list->frame, is_kind ? kp_kind_name(part) : kp_text(list->model, part));
    } else {
      numbers[i] = kp_key_number(part);
    }
  }
}

/* The metrics that the JSON report has under their own names, and the extremes of single calls. */
static bool is_listed(const kp_profile *model, kp_metric metric) {
  const kp_metric_info *info = kp_metric_of(model, metric);
  if (metric == KP_NODE_CALL_MIN || metric == KP_NODE_CALL_MAX) {
    return true;
  }
  bool needs_gpu = info->rule != KP_RULE_TEXT && strncmp(info->name, "gpu", 3) == 0;
  return !(info->show & KP_SHOW_APART) && info->rule <= KP_RULE_TEXT &&
         (!needs_gpu || kp_run_has_flag(model, KP_RUN_GPU_TIMED));
}

static bool is_zero_throughout(const kp_profile *model, kp_metric metric) {
  const kp_metric_info *info = kp_metric_of(model, metric);
  for (uint32_t row = 0; row < kp_row_count(model, info->table); row++) {
    double figure = kp_rule_has_stat(info->rule) ? kp_get_sum(model, metric, row)
                                                 : kp_get_figure(model, metric, row);
    if (figure != 0) {
      return false;
    }
  }
  return true;
}

/* Built-in ones in the report's order and then the others by name, which no merge changes. Modules
 * add metrics to the built-in tables in every run, so those that went unused are left out. */
static uint32_t list_metrics(const kp_profile *model, kp_table table,
                             kp_metric metrics[KP_MAX_COLUMNS]) {
  uint32_t count = 0;
  KP_EACH_METRIC (metric, model, table) {
    if (kp_metric_is_built_in(metric) && is_listed(model, metric)) {
      metrics[count++] = metric;
    }
  }
  kp_metric described[KP_MAX_COLUMNS];
  for (uint32_t i = 0, end = kp_described_metrics(&model->schema, table, described); i < end; i++) {
    if (table >= KP_TABLE_COUNT || !is_zero_throughout(model, described[i])) {
      metrics[count++] = described[i];
    }
  }
  return count;
}

static double *plain_column(kp_frame *frame, const kp_metric_info *info) {
  kp_report_key key = kp_key_of_metric(info);
  return kp_unit_scale(info->unit) ? kp_frame_numbers(frame, key.text)
                                   : kp_frame_integers(frame, key.text);
}

/* The mean, for a metric that has a stat. */
static double plain_figure(const kp_profile *model, kp_metric metric, uint32_t row) {
  const kp_metric_info *info = kp_metric_of(model, metric);
  bool is_of_calls = metric == KP_NODE_CALL_MIN || metric == KP_NODE_CALL_MAX;
  if ((metric == KP_RANK_MPI && !kp_rank_mpi_is_known(model, row)) ||
      (is_of_calls && kp_get_squares(model, KP_NODE_CALL_SQUARES, row) == KP_U128_MAX)) {
    return NAN;
  }
  double figure = kp_rule_has_stat(info->rule) ? kp_get_mean(model, metric, row)
                                               : kp_get_figure(model, metric, row);
  return kp_in_report_units(figure, info->unit);
}

static void add_metric(const listing *list, kp_metric metric) {
  const kp_profile *model = list->model;
  const kp_metric_info *info = kp_metric_of(model, metric);
  if (kp_rule_has_stat(info->rule)) {
    kp_stat_columns columns = kp_frame_stats(list->frame, kp_key_of_metric(info).text);
    for (uint32_t i = 0; i < list->count; i++) {
      kp_set_stat_cells(columns, i, kp_get_stat(model, metric, list->rows[i]), model->head.ranks,
                        info->unit);
    }
  } else if (info->rule == KP_RULE_TEXT) {
    int32_t *texts = kp_frame_texts(list->frame, info->name);
    for (uint32_t i = 0; i < list->count; i++) {
      const char *text = kp_get_text(model, metric, list->rows[i]);
      texts[i] = kp_frame_text(list->frame, text[0] ? text : NULL);
    }
  } else {
    double *numbers = plain_column(list->frame, info);
    for (uint32_t i = 0; i < list->count; i++) {
      numbers[i] = plain_figure(model, metric, list->rows[i]);
    }
  }
}

static void add_texts(const listing *list, kpmpi_table table, const char *key) {
  int32_t *texts = kp_frame_texts(list->frame, key);
  for (uint32_t i = 0; i < list->count; i++) {
    texts[i] = kp_frame_text(list->frame, kpmpi_read_text(list->profile, table, i, key));
  }
}

static void add_run_facts(const listing *list) {
  static const char *const counts[] = {"ranks", "ranks_present", "complete"};
  add_texts(list, KPMPI_RUN, "id");
  add_texts(list, KPMPI_RUN, "timing");
  add_texts(list, KPMPI_RUN, "filter");
  kp_frame_texts(list->frame, "part")[0] =
      kp_frame_text(list->frame, kp_window_line(list->model).text);
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    kp_frame_integers(list->frame, counts[i])[0] =
        kpmpi_read_number(list->profile, KPMPI_RUN, 0, counts[i]);
  }
  kp_set_stat_cells(kp_frame_stats(list->frame, "wall_s"), 0,
                    kp_get_stat(list->model, KP_NODE_TIME, KP_ROOT), list->model->head.ranks,
                    KP_UNIT_NS);
}

static void add_rows(const listing *list) {
  kp_frame_resize(list->frame, list->count);
  if (kp_table_of(list->model, list->table)->has_node) {
    add_places(list);
  }
  add_key_part(list, false);
  add_key_part(list, true);
  if (list->table == KP_TABLE_NODES) {
    add_ancestry(list);
  } else if (list->table == KP_TABLE_RUN) {
    add_run_facts(list);
  } else if (list->table == KP_TABLE_RANKS) {
    add_texts(list, KPMPI_RANKS, "state");
  } else if (list->table == KP_TABLE_WARNINGS) {
    add_texts(list, KPMPI_WARNINGS, "message");
  }
  kp_metric metrics[KP_MAX_COLUMNS];
  for (uint32_t i = 0, count = list_metrics(list->model, list->table, metrics); i < count; i++) {
    add_metric(list, metrics[i]);
  }
}

void kp_fill_with_table(kp_frame *frame, const kpmpi_profile *profile, kp_table table) {
  const kp_profile *model = profile->model;
  listing list = {frame,
                  profile,
                  model,
                  table,
                  kp_public_rows(profile, table),
                  kp_row_count(model, table) - (table == KP_TABLE_NODES)};
  uint32_t *own_order = NULL;
  if (!list.rows) {
    list.rows = own_order = kp_report_order(model, &profile->tree, table, KP_NO_METRIC);
  }
  add_rows(&list);
  bool is_of_memory = table == KP_TABLE_SPACES || table == KP_TABLE_ALLOCS;
  if (is_of_memory && list.count == 0 && kp_window_facts_of(model).to > 0) {
    kp_frame_note(frame, "a report on a part of a run does not have this table");
  }
  free(own_order);
}

typedef struct {
  kp_frame *frame;
  const kpmpi_profile *profile;
  size_t rows;
  kp_metric metrics[KP_MAX_COLUMNS]; /* of the merged profile */
  uint32_t metric_count;
} rank_listing;

/* Of another profile, the metric that has the same name; one of the merge's own has none. */
static kp_metric same_metric(const kp_profile *model, kp_metric metric, const kp_profile *in) {
  return kp_metric_find(&in->schema, KP_TABLE_NODES, kp_metric_of(model, metric)->name);
}

/* `part` is one rank, or else the merged profile, whose means are then listed under no rank. */
static void add_nodes_of(rank_listing *list, const kp_profile *part) {
  const kp_profile *model = list->profile->model;
  const kp_tree *tree = &list->profile->tree;
  uint32_t *in_part = kp_match_nodes(model, part);
  uint32_t *nodes = kp_xcalloc(tree->count, sizeof *nodes);
  size_t first = list->rows;
  uint32_t count = 0;
  for (uint32_t position = 1; position < tree->count; position++) {
    if (in_part[tree->order[position]] != KP_NONE) {
      nodes[count++] = tree->order[position];
    }
  }
  list->rows += count;
  kp_frame_resize(list->frame, list->rows);
  double *ids = kp_frame_integers(list->frame, "node") + first;
  double *ranks = kp_frame_integers(list->frame, "rank") + first;
  bool is_one_rank = part->head.ranks == 1 && part->head.run_ranks > 0;
  for (uint32_t i = 0; i < count; i++) {
    ids[i] = id_of(list->profile, nodes[i]);
    ranks[i] = is_one_rank ? (double)part->head.first_rank : NAN;
  }
  for (uint32_t column = 0; column < list->metric_count; column++) {
    const kp_metric_info *info = kp_metric_of(model, list->metrics[column]);
    kp_metric metric = same_metric(model, list->metrics[column], part);
    double *cells = kp_frame_numbers(list->frame, kp_key_of_metric(info).text) + first;
    for (uint32_t i = 0; i < count; i++) {
      cells[i] = metric == KP_NO_METRIC ? NAN : plain_figure(part, metric, in_part[nodes[i]]);
    }
  }
  free(nodes);
  free(in_part);
}

/* Waiting is known only once the ranks are merged. The percentiles of calls are there for the gate,
 * and would make this long table half as large again. */
static void choose_metrics(rank_listing *list) {
  const kp_profile *model = list->profile->model;
  kp_wait_tables waiting = kp_wait_tables_of(&model->schema);
  kp_metric all[KP_MAX_COLUMNS];
  for (uint32_t i = 0, count = list_metrics(model, KP_TABLE_NODES, all); i < count; i++) {
    const kp_metric_info *info = kp_metric_of(model, all[i]);
    bool is_wanted = kp_rule_has_stat(info->rule);
    if (info->scope == KP_SCOPE_CALL) {
      is_wanted = kp_metric_is_built_in(all[i]);
    }
    if (is_wanted && all[i] != waiting.wait && all[i] != waiting.no_core &&
        all[i] != waiting.unsplit && all[i] != waiting.wait_error) {
      list->metrics[list->metric_count++] = all[i];
    }
  }
}

static bool add_rank(const kp_rank_visit *rank, void *list, kp_error *error) {
  (void)error;
  add_nodes_of(list, rank->profile);
  return true;
}

bool kp_fill_with_nodes_by_rank(kp_frame *frame, const kpmpi_profile *profile,
                                const kp_rank_set *ranks, kp_error *error) {
  const kp_run *run = profile->runs.runs[profile->runs.count - 1];
  rank_listing list = {.frame = frame, .profile = profile};
  choose_metrics(&list);
  if (ranks || kp_run_has_ranks(run)) {
    kp_load_options options = {.ranks = ranks, .quiet = true};
    return kp_run_each_rank(run, &options, add_rank, &list, error);
  }
  add_nodes_of(&list, profile->model);
  if (profile->model->head.ranks > 1) {
    kp_frame_note(frame,
                  "only rank files hold each rank's nodes, so these are means over the ranks");
  }
  return true;
}
