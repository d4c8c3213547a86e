#include "formats/model/samples.h"

kp_sample_tables kp_sample_tables_of(const kp_schema *schema) {
  kp_sample_tables found;
#define FIND_TABLE(member, name, ...) found.member = kp_table_find(schema, name);
#define FIND_METRIC(member, table, name, unit)                                                     \
  found.member = kp_metric_find(schema, found.table, name);
#define FIND_RANK_METRIC(member, name, unit)                                                       \
  found.member = kp_metric_find(schema, KP_TABLE_RANKS, name);
  KP_SAMPLE_TABLES(FIND_TABLE)
  KP_SAMPLE_METRICS(FIND_METRIC)
  KP_SAMPLE_RANK_METRICS(FIND_RANK_METRIC)
  return found;
}

void kp_sample_sum_add(kp_sample_sum *sum, const kp_profile *profile, kp_metric metric,
                       uint32_t row) {
  if (metric == KP_NO_METRIC) {
    return;
  }
  kp_stat cell = kp_get_stat(profile, metric, row);
  kp_table table = kp_metric_of(profile, metric)->table;
  uint32_t rank = kp_table_of(profile, table)->tag_is_text || !kp_table_of(profile, table)->tag
                      ? KP_NONE
                      : kp_row_key(profile, table, row).tag;
  bool is_exact = !cell.unknown && profile->head.run_ranks <= KP_MAX_RANKS_SAMPLED_APART;
  if (is_exact && rank < KP_MAX_RANKS_SAMPLED_APART) {
    sum->of_rank[rank] += cell.max;
  } else if (is_exact && (profile->head.ranks <= 2 || cell.min == cell.max)) {
    for (uint32_t other = 0; other < KP_MAX_RANKS_SAMPLED_APART; other++) {
      sum->of_rank[other] += other == cell.max_rank ? cell.max : cell.min;
    }
  } else {
    sum->joined = kp_stat_add(sum->joined, cell, profile->head.ranks);
  }
}

kp_stat kp_sample_sum_stat(const kp_sample_sum *sum, const kp_profile *profile) {
  kp_stat apart = {0};
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  for (uint32_t row = 0; row < count && count <= KP_MAX_RANKS_SAMPLED_APART; row++) {
    uint32_t rank = kp_row_key(profile, KP_TABLE_RANKS, row).tag;
    kp_stat own = kp_stat_of(rank < KP_MAX_RANKS_SAMPLED_APART ? sum->of_rank[rank] : 0, rank);
    if (row == 0) {
      apart = own;
    } else {
      kp_stat_merge(&apart, &own);
    }
  }
  return kp_stat_add(apart, sum->joined, profile->head.ranks);
}
