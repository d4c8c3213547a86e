/* libkpmpi_read: the public face of the loader. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/base/utf8.h"
#include "kpreport/base/memory.h"
#include "kpreport/library/profile.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/render/json/order.h"

static const kp_table tables[KP_PUBLIC_TABLES] = {
    [KPMPI_RUN] = KP_TABLE_RUN,           [KPMPI_RANKS] = KP_TABLE_RANKS,
    [KPMPI_NODES] = KP_TABLE_NODES,       [KPMPI_KERNELS] = KP_TABLE_LABELS,
    [KPMPI_SECTIONS] = KP_TABLE_SECTIONS, [KPMPI_MEMORY] = KP_TABLE_SPACES,
    [KPMPI_WARNINGS] = KP_TABLE_WARNINGS};

size_t kpmpi_read_rows(const kpmpi_profile *profile, kpmpi_table table) {
  return (unsigned)table < KP_PUBLIC_TABLES
             ? kp_row_count(profile->model, tables[table]) - (table == KPMPI_NODES)
             : 0;
}

const uint32_t *kp_public_rows(const kpmpi_profile *profile, kp_table table) {
  if (table == KP_TABLE_NODES) {
    return profile->tree.order + 1;
  }
  for (size_t i = 0; i < KP_PUBLIC_TABLES; i++) {
    if (tables[i] == table) {
      return profile->rows[i];
    }
  }
  return NULL;
}

static void order_rows(kpmpi_profile *profile) {
  const kp_profile *model = profile->model;
  kp_tree *tree = &profile->tree;
  kp_check_memory(kp_tree_build(tree, model));
  profile->rows[KPMPI_RUN] = kp_report_order(model, tree, KP_TABLE_RUN, KP_NO_METRIC);
  profile->rows[KPMPI_RANKS] = kp_allocated(kp_ranks_in_order(model));
  profile->rows[KPMPI_KERNELS] = kp_report_order(model, tree, KP_TABLE_LABELS, KP_LABEL_TIME);
  profile->rows[KPMPI_SECTIONS] = kp_report_order(model, tree, KP_TABLE_SECTIONS, KP_SECTION_TIME);
  profile->rows[KPMPI_MEMORY] = kp_report_order(model, tree, KP_TABLE_SPACES, KP_NO_METRIC);
  profile->rows[KPMPI_WARNINGS] = kp_allocated(kp_warnings_in_order(model));
  size_t warnings = kpmpi_read_rows(profile, KPMPI_WARNINGS);
  profile->messages = kp_xcalloc(warnings + 1, sizeof(char *));
  for (uint32_t row = 0; row < warnings; row++) {
    profile->messages[row] = kp_allocated(kp_warning_message(model, row));
  }
}

typedef struct {
  const char *path;
  kpmpi_profile *profile;
  kp_error error;
} opening;

static void open_newest(void *context) {
  opening *at = context;
  at->profile = kp_xcalloc(1, sizeof *at->profile);
  kp_run_list *list = &at->profile->runs;
  if (kp_find_newest_silently(&at->path, at->path != NULL, list, &at->error)) {
    at->profile->model = kp_run_load(list->runs[list->count - 1], NULL, &at->error);
  }
  if (at->profile->model) {
    order_rows(at->profile);
  }
}

void kp_give_error(char *error, size_t error_size, const char *cause) {
  if (error_size > 0) {
    kp_utf8_escape(error, error_size, cause, strlen(cause), true);
  }
}

kpmpi_profile *kpmpi_read_open(const char *path, char *error, size_t error_size) {
  opening at = {.path = path};
  bool had_memory = kp_catch_out_of_memory(open_newest, &at);
  if (had_memory && at.profile->model) {
    return at.profile;
  }
  kp_give_error(error, error_size, had_memory ? at.error.text : "out of memory");
  kpmpi_read_close(at.profile);
  return NULL;
}

void kpmpi_read_close(kpmpi_profile *profile) {
  if (!profile) {
    return;
  }
  for (char **message = profile->messages; message && *message; message++) {
    free(*message);
  }
  for (size_t table = 0; table < KP_PUBLIC_TABLES; table++) {
    free(profile->rows[table]);
  }
  free(profile->messages);
  kp_tree_free(&profile->tree);
  kp_profile_free(profile->model);
  kp_run_list_free(&profile->runs);
  free(profile);
}

static uint32_t model_row(const kpmpi_profile *profile, kpmpi_table table, size_t row) {
  if (row >= kpmpi_read_rows(profile, table)) {
    return KP_NONE;
  }
  return kp_public_rows(profile, tables[table])[row];
}

static bool is(const char *key, const char *name) { return strcmp(key, name) == 0; }

static kp_metric metric_with_key(const kp_profile *model, kpmpi_table table, const char *key) {
  for (const kp_root_field *field = kp_root_fields; table == KPMPI_RUN && field->key; field++) {
    if (is(key, field->key)) {
      return field->metric;
    }
  }
  KP_EACH_METRIC (metric, model, tables[table]) {
    kp_report_key own = kp_key_of_metric(kp_metric_of(model, metric));
    if (is(key, own.text) && !(kp_metric_of(model, metric)->show & KP_SHOW_APART)) {
      return metric;
    }
  }
  return KP_NO_METRIC;
}

/* KP_NO_METRIC if there is none, or if the input lacks it. */
static kp_metric find_metric(const kp_profile *model, kpmpi_table table, const char *key) {
  kp_metric metric = metric_with_key(model, table, key);
  bool no_timer = kp_metric_of(model, metric)->show & KP_SHOW_WITH_GPU &&
                  !kp_run_has_flag(model, KP_RUN_GPU_TIMED);
  return model->unknown[metric] || no_timer ? KP_NO_METRIC : metric;
}

static const char *key_text(const kpmpi_profile *profile, kpmpi_table table, uint32_t row,
                            const char *key) {
  const kp_profile *model = profile->model;
  kp_key names = kp_row_key(model, tables[table], row);
  const kp_table_info *info = kp_table_of(model, tables[table]);
  if (table == KPMPI_RUN && is(key, "id")) {
    return model->head.run_id;
  }
  if (table == KPMPI_RUN && is(key, "timing")) {
    return kp_timing_name(kp_get(model, KP_RUN_TIMING, row));
  }
  if (table == KPMPI_RUN && is(key, "filter")) {
    return kp_get_text(model, KP_RUN_FILTER, row);
  }
  if (table == KPMPI_RANKS && is(key, "state")) {
    return kp_state_name(kp_get(model, KP_RANK_STATE, row));
  }
  if (table == KPMPI_WARNINGS && is(key, "message")) {
    return profile->messages[row];
  }
  if (info->label && is(key, info->label)) {
    return kp_text(model, names.label);
  }
  if (info->tag_is_kind && is(key, info->tag)) {
    return kp_kind_name(names.tag);
  }
  return info->tag_is_text && is(key, info->tag) ? kp_text(model, names.tag) : NULL;
}

const char *kpmpi_read_text(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                            const char *key) {
  uint32_t at = model_row(profile, table, row);
  if (at == KP_NONE) {
    return NULL;
  }
  kp_metric metric = find_metric(profile->model, table, key);
  return kp_metric_of(profile->model, metric)->rule == KP_RULE_TEXT
             ? kp_get_text(profile->model, metric, at)
             : key_text(profile, table, at, key);
}

static double key_number(const kpmpi_profile *profile, kpmpi_table table, uint32_t row,
                         const char *key) {
  const kp_head *head = &profile->model->head;
  kp_key names = kp_row_key(profile->model, tables[table], row);
  if (table == KPMPI_NODES && is(key, "parent") && names.node != KP_ROOT) {
    return profile->tree.nodes[names.node].position - 1;
  }
  if (table == KPMPI_NODES && is(key, "depth")) {
    return profile->tree.nodes[row].depth - 1;
  }
  if (table == KPMPI_RANKS && is(key, "rank")) {
    return names.tag;
  }
  if (table == KPMPI_RUN && head->run_ranks && (is(key, "ranks") || is(key, "ranks_present"))) {
    return is(key, "ranks") ? head->run_ranks : head->ranks;
  }
  return table == KPMPI_RUN && is(key, "complete") ? (double)kp_run_is_complete(profile->model)
                                                   : NAN;
}

double kpmpi_read_number(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                         const char *key) {
  uint32_t at = model_row(profile, table, row);
  kp_metric metric = at == KP_NONE ? KP_NO_METRIC : find_metric(profile->model, table, key);
  if (metric == KP_NO_METRIC) {
    return at == KP_NONE ? NAN : key_number(profile, table, at, key);
  }
  const kp_metric_info *info = kp_metric_of(profile->model, metric);
  bool known = info->rule >= KP_RULE_SUM && info->rule <= KP_RULE_MIN &&
               (metric != KP_RANK_MPI || kp_rank_mpi_is_known(profile->model, at));
  return known ? (double)kp_get(profile->model, metric, at) / pow(10, kp_unit_scale(info->unit))
               : NAN;
}

kpmpi_stat kpmpi_read_stat(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                           const char *key) {
  uint32_t at = model_row(profile, table, row);
  kp_metric metric = at == KP_NONE ? KP_NO_METRIC : find_metric(profile->model, table, key);
  const kp_metric_info *info = kp_metric_of(profile->model, metric);
  if (metric == KP_NO_METRIC || !kp_rule_has_stat(info->rule)) {
    return (kpmpi_stat){NAN, NAN, NAN, NAN, -1, -1};
  }
  kp_stat stat = kp_get_stat(profile->model, metric, at);
  uint32_t ranks = profile->model->head.ranks;
  double unit = pow(10, kp_unit_scale(info->unit));
  return (kpmpi_stat){kp_stat_mean(&stat, ranks) / unit,
                      kp_stat_min(&stat) / unit,
                      kp_stat_max(&stat) / unit,
                      kp_stat_stddev(&stat, ranks) / unit,
                      stat.unknown & KP_UNKNOWN_MIN_RANK ? -1 : (long)stat.min_rank,
                      stat.unknown & KP_UNKNOWN_MAX_RANK ? -1 : (long)stat.max_rank};
}

const char *kpmpi_read_metadata(const kpmpi_profile *profile, const char *key) {
  kp_key wanted = {0, kp_text_find(profile->model, key), 0};
  uint32_t row = kp_row_find(profile->model, KP_TABLE_META, wanted);
  return row == KP_NONE ? NULL : kp_get_text(profile->model, KP_META_VALUE, row);
}
