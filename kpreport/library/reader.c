/* libkpmpi_read: the public face of the loader. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/base/utf8.h"
#include "kpmpi_read.h"
#include "kpreport/load/input.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/render/json/order.h"

enum { TABLES = KPMPI_WARNINGS + 1 };

struct kpmpi_profile {
  kp_profile *model;
  kp_tree tree;
  uint32_t *rows[TABLES]; /* the model's, in the report's order */
  char **messages;
};

static const struct {
  kp_table table;
  const kp_field *fields[2];
} tables[TABLES] = {
    [KPMPI_RUN] = {KP_TABLE_RUN, {kp_run_fields, kp_root_fields}},
    [KPMPI_RANKS] = {KP_TABLE_RANKS, {kp_rank_fields}},
    [KPMPI_NODES] = {KP_TABLE_NODES, {kp_node_fields}},
    [KPMPI_KERNELS] = {KP_TABLE_LABELS, {kp_kernel_fields}},
    [KPMPI_SECTIONS] = {KP_TABLE_SECTIONS, {kp_section_fields}},
    [KPMPI_MEMORY] = {KP_TABLE_SPACES, {kp_space_fields}},
    [KPMPI_WARNINGS] = {KP_TABLE_WARNINGS, {kp_warning_fields}},
};

size_t kpmpi_read_rows(const kpmpi_profile *profile, kpmpi_table table) {
  return (unsigned)table < TABLES
             ? kp_row_count(profile->model, tables[table].table) - (table == KPMPI_NODES)
             : 0;
}

static uint32_t *sorted(const kpmpi_profile *profile, kpmpi_table table, kp_metric weight) {
  size_t count = kpmpi_read_rows(profile, table);
  kp_sorted_row *order = kp_sort_rows(profile->model, &profile->tree, tables[table].table, weight);
  uint32_t *rows = order ? calloc(count + 1, sizeof *rows) : NULL;
  for (size_t i = 0; rows && i < count; i++) {
    rows[i] = order[i].row;
  }
  free(order);
  return rows;
}

static bool order_rows(kpmpi_profile *profile) {
  if (!kp_tree_build(&profile->tree, profile->model)) {
    return false;
  }
  uint32_t **rows = profile->rows;
  size_t warnings = kpmpi_read_rows(profile, KPMPI_WARNINGS);
  bool ok = (rows[KPMPI_RUN] = sorted(profile, KPMPI_RUN, KP_METRIC_COUNT)) &&
            (rows[KPMPI_RANKS] = kp_ranks_in_order(profile->model)) &&
            (rows[KPMPI_KERNELS] = sorted(profile, KPMPI_KERNELS, KP_LABEL_TIME)) &&
            (rows[KPMPI_SECTIONS] = sorted(profile, KPMPI_SECTIONS, KP_SECTION_TIME)) &&
            (rows[KPMPI_MEMORY] = sorted(profile, KPMPI_MEMORY, KP_METRIC_COUNT)) &&
            (rows[KPMPI_WARNINGS] = kp_warnings_in_order(profile->model)) &&
            (profile->messages = calloc(warnings + 1, sizeof(char *)));
  for (uint32_t row = 0; ok && row < warnings; row++) {
    ok = (profile->messages[row] = kp_warning_message(profile->model, row)) != NULL;
  }
  return ok;
}

kpmpi_profile *kpmpi_read_open(const char *path, char *error, size_t error_size) {
  kp_error cause;
  kp_run_list list = {0};
  kpmpi_profile *profile = calloc(1, sizeof *profile);
  bool ok = (profile || KP_FAIL(&cause, "out of memory")) &&
            kp_find_newest_silently(&path, path != NULL, &list, &cause) &&
            (profile->model = kp_run_load(list.runs[list.count - 1], NULL, &cause)) &&
            (order_rows(profile) || KP_FAIL(&cause, "out of memory"));
  kp_run_list_free(&list);
  if (!ok) {
    kp_utf8_escape(error_size ? error : &(char){0}, error_size ? error_size : 1, cause.text,
                   strlen(cause.text), true);
    kpmpi_read_close(profile);
    return NULL;
  }
  return profile;
}

void kpmpi_read_close(kpmpi_profile *profile) {
  if (!profile) {
    return;
  }
  for (char **message = profile->messages; message && *message; message++) {
    free(*message);
  }
  for (size_t table = 0; table < TABLES; table++) {
    free(profile->rows[table]);
  }
  free(profile->messages);
  kp_tree_free(&profile->tree);
  kp_profile_free(profile->model);
  free(profile);
}

static uint32_t model_row(const kpmpi_profile *profile, kpmpi_table table, size_t row) {
  if (row >= kpmpi_read_rows(profile, table)) {
    return KP_NONE;
  }
  return table == KPMPI_NODES ? profile->tree.order[row + 1] : profile->rows[table][row];
}

static bool is(const char *key, const char *name) { return strcmp(key, name) == 0; }

/* NULL if there is none, or if the input lacks its metric. */
static const kp_field *find_field(const kp_profile *model, kpmpi_table table, const char *key) {
  for (size_t list = 0; list < 2; list++) {
    for (const kp_field *field = tables[table].fields[list]; field && field->key; field++) {
      if (is(key, field->key)) {
        bool no_timer =
            field->traits & KP_FIELD_WITH_GPU && !kp_run_has_flag(model, KP_RUN_GPU_TIMED);
        return model->unknown[field->metric] || no_timer ? NULL : field;
      }
    }
  }
  return NULL;
}

static const char *key_text(const kpmpi_profile *profile, kpmpi_table table, uint32_t row,
                            const char *key) {
  const kp_profile *model = profile->model;
  kp_key names = kp_row_key(model, tables[table].table, row);
  switch (table) {
  case KPMPI_RUN:
    return is(key, "id")       ? model->head.run_id
           : is(key, "timing") ? kp_timing_name(kp_get(model, KP_RUN_TIMING, row))
           : is(key, "filter") ? kp_get_text(model, KP_RUN_FILTER, row)
                               : NULL;
  case KPMPI_RANKS:
    return is(key, "host")    ? kp_text(model, names.label)
           : is(key, "state") ? kp_state_name(kp_get(model, KP_RANK_STATE, row))
                              : NULL;
  case KPMPI_MEMORY:
    return is(key, "space") ? kp_text(model, names.tag) : NULL;
  case KPMPI_WARNINGS:
    return is(key, "code")      ? kp_text(model, names.tag)
           : is(key, "message") ? profile->messages[row]
                                : NULL;
  default:
    return is(key, "label")                             ? kp_text(model, names.label)
           : is(key, "kind") && table != KPMPI_SECTIONS ? kp_kind_name(names.tag)
                                                        : NULL;
  }
}

const char *kpmpi_read_text(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                            const char *key) {
  uint32_t at = model_row(profile, table, row);
  if (at == KP_NONE) {
    return NULL;
  }
  const kp_field *field = find_field(profile->model, table, key);
  return field && kp_metrics[field->metric].rule == KP_RULE_TEXT
             ? kp_get_text(profile->model, field->metric, at)
             : key_text(profile, table, at, key);
}

static double key_number(const kpmpi_profile *profile, kpmpi_table table, uint32_t row,
                         const char *key) {
  const kp_head *head = &profile->model->head;
  kp_key names = kp_row_key(profile->model, tables[table].table, row);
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
  const kp_field *field = at == KP_NONE ? NULL : find_field(profile->model, table, key);
  if (!field) {
    return at == KP_NONE ? NAN : key_number(profile, table, at, key);
  }
  kp_rule rule = kp_metrics[field->metric].rule;
  bool known = (rule == KP_RULE_SUM || rule == KP_RULE_MAX) &&
               (field->metric != KP_RANK_MPI || kp_rank_mpi_is_known(profile->model, at));
  return known ? (double)kp_get(profile->model, field->metric, at) / pow(10, kp_field_scale(field))
               : NAN;
}

kpmpi_stat kpmpi_read_stat(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                           const char *key) {
  uint32_t at = model_row(profile, table, row);
  const kp_field *field = at == KP_NONE ? NULL : find_field(profile->model, table, key);
  if (!field || !kp_metric_has_stat(field->metric)) {
    return (kpmpi_stat){NAN, NAN, NAN, NAN, -1, -1};
  }
  kp_stat stat = kp_get_stat(profile->model, field->metric, at);
  uint32_t ranks = profile->model->head.ranks;
  double unit = pow(10, kp_field_scale(field));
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
