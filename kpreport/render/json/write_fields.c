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

static bool shows_zero(const kp_profile *profile, const kp_field *field, uint32_t row) {
  if (field->traits & KP_FIELD_WITH_BYTES) {
    uint32_t kind = kp_row_key(profile, kp_metrics[field->metric].table, row).tag;
    return kind == KP_KIND_COPY || kind == KP_KIND_MPI;
  }
  return field->traits & KP_FIELD_ALWAYS ||
         (field->traits & KP_FIELD_WITH_GPU && kp_run_has_flag(profile, KP_RUN_GPU_TIMED));
}

/* Allocations of no size still have their alloc_bytes beside their count. */
static bool has_value(const kp_profile *profile, kp_metric metric, uint32_t row) {
  metric = metric == KP_NODE_ALLOC_BYTES ? KP_NODE_ALLOCS : metric;
  if (profile->unknown[metric] || !profile->columns[metric]) {
    return false;
  }
  if (!kp_metric_has_stat(metric)) {
    return kp_get(profile, metric, row) != 0;
  }
  kp_stat stat = kp_get_stat(profile, metric, row);
  return stat.sum != 0 || stat.unknown;
}

static void write_flags(kp_json *json, const kp_field *field, uint64_t flags) {
  kp_json_array(json, field->key);
  for (const char *const *name = kp_flag_names(field->metric); *name; name++, flags >>= 1) {
    if (flags & 1) {
      kp_json_string(json, NULL, *name);
    }
  }
  kp_json_end_array(json);
}

static void write_field(kp_json *json, const kp_profile *profile, const kp_field *field,
                        uint32_t row) {
  kp_metric metric = field->metric;
  if (kp_metric_has_stat(metric)) {
    kp_stat stat = kp_get_stat(profile, metric, row);
    kp_json_stat(json, field->key, stat, profile->head.ranks, kp_field_scale(field));
    if (field->imbalance_key) {
      kp_json_number(json, field->imbalance_key, kp_stat_imbalance_pct(&stat, profile->head.ranks));
    }
  } else if (profile->unknown[metric] ||
             (metric == KP_RANK_MPI && !kp_rank_mpi_is_known(profile, row))) {
    kp_json_null(json, field->key);
  } else if (kp_metrics[metric].rule == KP_RULE_TEXT) {
    kp_json_string(json, field->key, kp_get_text(profile, metric, row));
  } else if (kp_metrics[metric].rule == KP_RULE_FLAGS) {
    write_flags(json, field, kp_get(profile, metric, row));
  } else {
    kp_json_scaled(json, field->key, (double)kp_get(profile, metric, row), kp_field_scale(field));
  }
}

void kp_json_fields(kp_json *json, const kp_profile *profile, const kp_field *fields,
                    uint32_t row) {
  for (const kp_field *field = fields; field->key; field++) {
    if (shows_zero(profile, field, row) || has_value(profile, field->metric, row)) {
      write_field(json, profile, field, row);
    }
  }
}
