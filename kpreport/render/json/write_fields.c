#include "kpreport/render/json/write_fields.h"

#include <math.h>

#include "analysis/run_facts.h"

void kp_json_stat(kp_json *json, const char *key, kp_stat stat, uint32_t ranks, int scale) {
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
  if (info->show & KP_SHOW_WITH_BYTES) {
    uint32_t kind = kp_row_key(profile, info->table, row).tag;
    return kind == KP_KIND_COPY || kind == KP_KIND_MPI;
  }
  return info->show & KP_SHOW_ALWAYS ||
         (info->show & KP_SHOW_WITH_GPU && kp_run_has_flag(profile, KP_RUN_GPU_TIMED));
}

/* Allocations of no size still have their alloc_bytes beside their count. */
static bool has_value(const kp_profile *profile, kp_metric metric, uint32_t row) {
  metric = metric == KP_NODE_ALLOC_BYTES ? KP_NODE_ALLOCS : metric;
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

static bool is_shown(const kp_profile *profile, kp_metric metric, uint32_t row) {
  return shows_zero(profile, kp_metric_of(profile, metric), row) || has_value(profile, metric, row);
}

void kp_json_cell(kp_json *json, const char *key, const kp_profile *profile, kp_metric metric,
                  uint32_t row) {
  const kp_metric_info *info = kp_metric_of(profile, metric);
  if (!is_shown(profile, metric, row)) {
    return;
  }
  if (kp_rule_has_stat(info->rule)) {
    kp_json_stat(json, key, kp_get_stat(profile, metric, row), profile->head.ranks,
                 kp_unit_scale(info->unit));
  } else if (profile->unknown[metric] ||
             (metric == KP_RANK_MPI && !kp_rank_mpi_is_known(profile, row))) {
    kp_json_null(json, key);
  } else if (info->rule == KP_RULE_TEXT) {
    kp_json_string(json, key, kp_get_text(profile, metric, row));
  } else if (info->rule == KP_RULE_FLAGS) {
    write_flags(json, key, metric, kp_get(profile, metric, row));
  } else {
    kp_json_scaled(json, key, (double)kp_get(profile, metric, row), kp_unit_scale(info->unit));
  }
}

void kp_json_described_fields(kp_json *json, const kp_profile *profile, kp_table table,
                              uint32_t row) {
  kp_metric metrics[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(&profile->schema, table, metrics);
  for (uint32_t i = 0; i < count; i++) {
    kp_report_key key = kp_key_of_metric(kp_metric_of(profile, metrics[i]));
    kp_json_cell(json, key.text, profile, metrics[i], row);
  }
}

void kp_json_fields(kp_json *json, const kp_profile *profile, kp_table table, uint32_t row) {
  KP_EACH_METRIC (metric, profile, table) {
    const kp_metric_info *info = kp_metric_of(profile, metric);
    if (!kp_metric_is_built_in(metric) || info->show & KP_SHOW_APART ||
        !is_shown(profile, metric, row)) {
      continue;
    }
    kp_report_key key = kp_key_of_metric(info);
    kp_json_cell(json, key.text, profile, metric, row);
    if (info->show & KP_SHOW_IMBALANCE) {
      kp_stat stat = kp_get_stat(profile, metric, row);
      kp_json_number(json, info->show & KP_SHOW_WITH_GPU ? "gpu_imbalance_pct" : "imbalance_pct",
                     kp_stat_imbalance_pct(&stat, profile->head.ranks));
    }
  }
  kp_json_described_fields(json, profile, table, row);
}
