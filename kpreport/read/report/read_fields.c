/* From the report's figures back to the model's sums. */
#include <math.h>
#include <string.h>

#include "kpreport/read/report/reading.h"

static kp_u128 whole_wide(long double figure) {
  if (figure < 0x1p63L) {
    return kp_whole(figure);
  }
  return figure < 0x1p128L ? (kp_u128)figure : KP_U128_MAX;
}

/* The inverse of kp_deviation. */
static kp_u128 squares_of(kp_u128 sum, kp_u128 count, long double deviation) {
  kp_u128 base = 0;
  if (count == 0 || isnan(deviation) ||
      __builtin_mul_overflow(sum / count, kp_add_u128(sum, sum % count), &base)) {
    return KP_U128_MAX;
  }
  long double fraction = (long double)(sum % count) / (long double)count;
  return kp_add_u128(
      base, whole_wide((long double)count * (deviation * deviation + fraction * fraction)));
}

static bool parse_stat(kp_reading *in, const cJSON *value, int scale, kp_stat *stat) {
  /* In the order of the KP_UNKNOWN bits. */
  enum { MEAN, MIN, MAX, STDDEV, MIN_RANK, MAX_RANK, PARTS };
  static const char *const keys[PARTS] = {"mean", "min", "max", "stddev", "min_rank", "max_rank"};
  const kp_head *head = &in->profile->head;
  long double parts[PARTS];
  uint32_t unknown = 0;
  for (int i = 0; i < PARTS; i++) {
    if (!kp_member_figure(value, keys[i], i < MIN_RANK ? scale : 0, &parts[i], in->error)) {
      return false;
    }
    if (i >= MIN_RANK && parts[i] > (head->run_ranks ? head->run_ranks : KP_MAX_RANKS) - 1) {
      parts[i] = NAN;
    }
    unknown |= isnan(parts[i]) ? 1U << i : 0;
  }
  kp_u128 sum = isnan(parts[MEAN]) ? 0 : whole_wide(parts[MEAN] * head->ranks);
  *stat = (kp_stat){.sum = sum,
                    .squares = squares_of(sum, head->ranks, parts[STDDEV]),
                    .min = kp_whole(parts[MIN]),
                    .max = kp_whole(parts[MAX]),
                    .min_rank = (uint32_t)kp_whole(parts[MIN_RANK]),
                    .max_rank = (uint32_t)kp_whole(parts[MAX_RANK]),
                    .unknown = unknown};
  return true;
}

bool kp_read_stat(kp_reading *in, const cJSON *value, int scale, kp_metric metric, uint32_t row) {
  kp_stat stat = {.unknown = KP_UNKNOWN_ALL};
  if (value && !cJSON_IsNull(value)) {
    if (!cJSON_IsObject(value)) {
      return KP_FAIL(in->error, "\"%s\" is not an object with a mean, min and max", value->string);
    }
    if (!parse_stat(in, value, scale, &stat)) {
      return KP_FAIL(in->error, "in \"%s\", %s", value->string, in->error->text);
    }
  }
  /* A column that is absent would lose the zeros of a stat that a report rounded or edited. */
  if (stat.max) {
    kp_column(in->profile, metric);
  }
  kp_set_stat(in->profile, metric, row, stat);
  return true;
}

static uint64_t parse_flags(const cJSON *list, kp_metric metric) {
  const char *const *names = kp_flag_names(metric);
  uint64_t flags = 0;
  const cJSON *name = NULL;
  cJSON_ArrayForEach(name, list) {
    for (int bit = 0; cJSON_IsString(name) && names[bit]; bit++) {
      flags |= (uint64_t)(strcmp(name->valuestring, names[bit]) == 0) << bit;
    }
  }
  return flags;
}

bool kp_read_cell(kp_reading *in, const cJSON *item, const char *key, kp_metric metric,
                  uint32_t row) {
  kp_profile *profile = in->profile;
  const kp_metric_info *info = kp_metric_of(profile, metric);
  const cJSON *value = cJSON_GetObjectItemCaseSensitive(item, key);
  long double figure = 0;
  if (!value && !(info->show & KP_SHOW_ALWAYS)) {
    return true;
  }
  if (kp_rule_has_stat(info->rule)) {
    return kp_read_stat(in, value, kp_unit_scale(info->unit), metric, row);
  }
  if (metric == KP_RANK_MPI && cJSON_IsNull(value)) {
    kp_put(profile, KP_RUN_FLAGS, 0, profile->unknown[metric] ? 0 : KP_RUN_MPI_NOT_TIMED);
  } else if (!value || cJSON_IsNull(value)) {
    profile->unknown[metric] |= info->show & KP_SHOW_ALWAYS;
  } else if (info->rule == KP_RULE_TEXT) {
    kp_put_text(profile, metric, row, kp_member_text(item, key));
  } else if (info->rule == KP_RULE_FLAGS) {
    kp_put(profile, metric, row, parse_flags(value, metric));
  } else if (kp_member_figure(item, key, kp_unit_scale(info->unit), &figure, in->error)) {
    kp_put(profile, metric, row, kp_whole(figure));
  } else {
    return false;
  }
  return true;
}

bool kp_read_fields(kp_reading *in, const cJSON *item, kp_table table, uint32_t row) {
  KP_EACH_METRIC (metric, in->profile, table) {
    const kp_metric_info *info = kp_metric_of(in->profile, metric);
    kp_report_key key = kp_key_of_metric(info);
    if (!(info->show & KP_SHOW_APART) && !kp_read_cell(in, item, key.text, metric, row)) {
      return false;
    }
  }
  return true;
}

bool kp_read_call_times(kp_reading *in, const cJSON *item, uint32_t node) {
  kp_profile *profile = in->profile;
  const cJSON *call = kp_member(item, "call_s");
  long double shortest = 0;
  long double longest = 0;
  long double deviation = 0;
  if (!kp_member_figure(call, "min", 9, &shortest, in->error) ||
      !kp_member_figure(call, "max", 9, &longest, in->error) ||
      !kp_member_figure(call, "stddev", 9, &deviation, in->error)) {
    return false;
  }
  kp_put(profile, KP_NODE_CALL_MIN, node, kp_whole(shortest));
  kp_put(profile, KP_NODE_CALL_MAX, node, kp_whole(longest));
  kp_u128 calls = kp_get_stat(profile, KP_NODE_CALLS, node).sum;
  kp_u128 time = kp_get_stat(profile, KP_NODE_TIME, node).sum;
  /* A part of a run has only the longest call, which unknown squares would hide. */
  bool has_only_longest = isnan(shortest) && !isnan(longest);
  if (!has_only_longest && (calls > 0 || isnan(longest))) {
    kp_put_squares(profile, KP_NODE_CALL_SQUARES, node, squares_of(time, calls, deviation));
  }
  return true;
}
