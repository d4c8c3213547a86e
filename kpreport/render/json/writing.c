#include "kpreport/render/json/writing.h"

#include <stdlib.h>

#include "analysis/run_facts.h"
#include "formats/model/wait_tables.h"
#include "kpreport/render/json/write_path.h"

void kp_write_stat_object(kp_writing *out, const char *key, kp_stat stat, int scale) {
  kp_json *json = &out->json;
  uint32_t ranks = out->profile->head.ranks;
  if (stat.unknown == KP_UNKNOWN_ALL) {
    kp_json_null(json, key);
    return;
  }
  kp_json_object(json, key);
  kp_json_scaled(json, "mean", kp_stat_mean(&stat, ranks), scale);
  kp_json_scaled(json, "min", kp_stat_min(&stat), scale);
  kp_json_scaled(json, "max", kp_stat_max(&stat), scale);
  kp_json_scaled(json, "stddev", kp_stat_stddev(&stat, ranks), scale);
  kp_json_number(json, "min_rank",
                 stat.unknown & KP_UNKNOWN_MIN_RANK ? NAN : (double)stat.min_rank);
  kp_json_number(json, "max_rank",
                 stat.unknown & KP_UNKNOWN_MAX_RANK ? NAN : (double)stat.max_rank);
  kp_json_end_object(json);
}

static bool shows_zero(const kp_profile *profile, const kp_metric_info *info, uint32_t row) {
  if (kp_wait_figure_shows_zero(profile, info, row)) {
    return true;
  }
  if (info->show & KP_SHOW_WITH_BYTES) {
    uint32_t kind = kp_row_key(profile, info->table, row).tag;
    return kind == KP_KIND_COPY || kind == KP_KIND_MPI;
  }
  /* Every rank has a count that its modules declared, such as that of its preemptions. */
  if (info->table == KP_TABLE_RANKS && info->unit == KP_UNIT_COUNT && info->rule != KP_RULE_TEXT &&
      !kp_metric_is_built_in(kp_metric_find(&profile->schema, info->table, info->name))) {
    return true;
  }
  return info->show & KP_SHOW_ALWAYS ||
         (info->show & KP_SHOW_WITH_GPU && kp_run_has_flag(profile, KP_RUN_GPU_TIMED));
}

/* Allocations of no size still have their alloc_bytes beside their count. */
static bool has_value(const kp_profile *profile, kp_metric metric, uint32_t row) {
  if (metric == KP_NODE_ALLOC_BYTES) {
    metric = KP_NODE_ALLOCS;
  }
  if (profile->unknown[metric] || !profile->columns[metric]) {
    return false;
  }
  if (!kp_rule_has_stat(kp_metric_of(profile, metric)->rule)) {
    return kp_get(profile, metric, row) != 0;
  }
  kp_stat stat = kp_get_stat(profile, metric, row);
  return stat.sum != 0 || stat.unknown;
}

static void write_flags(kp_json *json, const char *key, kp_metric metric, uint64_t flags) {
  kp_json_array(json, key);
  for (const char *const *name = kp_flag_names(metric); *name; name++, flags >>= 1) {
    if (flags & 1) {
      kp_json_string(json, NULL, *name);
    }
  }
  kp_json_end_array(json);
}

bool kp_write_cell(kp_writing *out, const char *key, kp_metric metric, uint32_t row) {
  const kp_profile *profile = out->profile;
  const kp_metric_info *info = kp_metric_of(profile, metric);
  if (!shows_zero(profile, info, row) && !has_value(profile, metric, row)) {
    return false;
  }
  kp_report_key own_key = kp_key_of_metric(info);
  if (!key) {
    key = own_key.text;
  }
  if (kp_rule_has_stat(info->rule)) {
    kp_write_stat_object(out, key, kp_get_stat(profile, metric, row), kp_unit_scale(info->unit));
  } else if (profile->unknown[metric] ||
             (metric == KP_RANK_MPI && !kp_rank_mpi_is_known(profile, row))) {
    kp_json_null(&out->json, key);
  } else if (info->rule == KP_RULE_TEXT) {
    kp_json_string(&out->json, key, kp_get_text(profile, metric, row));
  } else if (info->rule == KP_RULE_FLAGS) {
    write_flags(&out->json, key, metric, kp_get(profile, metric, row));
  } else {
    kp_json_scaled(&out->json, key, (double)kp_get(profile, metric, row),
                   kp_unit_scale(info->unit));
  }
  return true;
}

void kp_write_described_cells(kp_writing *out, kp_table table, uint32_t row) {
  kp_metric metrics[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(&out->profile->schema, table, metrics);
  for (uint32_t i = 0; i < count; i++) {
    kp_write_cell(out, NULL, metrics[i], row);
  }
}

void kp_write_cells(kp_writing *out, kp_table table, uint32_t row) {
  KP_EACH_METRIC (metric, out->profile, table) {
    unsigned show = kp_metric_of(out->profile, metric)->show;
    if (!kp_metric_is_built_in(metric) || show & KP_SHOW_APART) {
      continue;
    }
    if (kp_write_cell(out, NULL, metric, row) && show & KP_SHOW_IMBALANCE) {
      kp_stat stat = kp_get_stat(out->profile, metric, row);
      kp_json_number(&out->json, show & KP_SHOW_WITH_GPU ? "gpu_imbalance_pct" : "imbalance_pct",
                     kp_stat_imbalance_pct(&stat, out->profile->head.ranks));
    }
  }
  kp_write_described_cells(out, table, row);
}

/* The root is not in the list of nodes. */
void kp_write_id(kp_writing *out, const char *key, uint32_t node) {
  kp_json_number(&out->json, key, node == KP_ROOT ? NAN : out->tree.nodes[node].position - 1.0);
}

void kp_write_place(kp_writing *out, uint32_t node) {
  kp_json_path(&out->json, out->profile, node);
  kp_write_id(out, "node", node);
}

void kp_write_site(kp_writing *out, kp_metric metric, uint32_t row) {
  const char *backtrace = kp_get_text(out->profile, metric, row);
  if (*backtrace) {
    kp_json_site(&out->json, out->sites, backtrace);
  }
  if (*backtrace && *backtrace != '=') {
    kp_json_string(&out->json, "site_stack", backtrace);
  }
}

/* A number of KP_NONE stands for the rows that a merge had no room for. */
static void write_key_part(kp_writing *out, const char *name, bool is_text, uint32_t part) {
  if (name && is_text) {
    kp_json_string(&out->json, name, kp_text(out->profile, part));
  } else if (name) {
    kp_json_number(&out->json, name, part == KP_NONE ? NAN : (double)part);
  }
}

void kp_write_list(kp_writing *out, const char *name, kp_table table, kp_metric weight) {
  const kp_table_info *info = kp_table_of(out->profile, table);
  uint32_t *rows = kp_report_order(out->profile, &out->tree, table, weight);
  kp_json_array(&out->json, name);
  for (uint32_t i = 0; i < kp_row_count(out->profile, table); i++) {
    kp_key key = kp_row_key(out->profile, table, rows[i]);
    kp_json_object(&out->json, NULL);
    if (info->has_node) {
      kp_write_place(out, key.node);
    }
    write_key_part(out, info->label, !info->label_is_number, key.label);
    if (info->tag_is_kind) {
      kp_json_string(&out->json, info->tag, kp_kind_name(key.tag));
    } else {
      write_key_part(out, info->tag, info->tag_is_text, key.tag);
    }
    kp_write_cells(out, table, rows[i]);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  free(rows);
}
