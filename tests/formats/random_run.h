/* Seeded random ranks, and a profile's content as text that does not depend on its rows' order. */
#ifndef KP_RANDOM_RUN_H
#define KP_RANDOM_RUN_H

#include "formats/model/cell.h"
#include "formats/model/derive.h"
#include "formats/model/merge.h"
#include "formats/model/tree.h"
#include "tests/support/check.h"

static inline uint32_t pick(uint64_t *seed, uint32_t count) {
  return (uint32_t)(next_random(seed) % count);
}

/* Few labels and small figures, so that ranks share some rows, lack others, and often tie. */
static inline uint32_t random_row(kp_profile *profile, kp_table table, uint64_t *seed) {
  static const char *const texts[] = {"", "a", "b", "größe"};
  kp_key key = {0, kp_intern_text(profile, texts[pick(seed, 4)]), 0};
  if (table == KP_TABLE_NODES || table == KP_TABLE_ALLOCS || table == KP_TABLE_WARNINGS) {
    key.node = pick(seed, kp_row_count(profile, KP_TABLE_NODES));
  }
  if (kp_tables[table].tag_is_text) {
    key.tag = kp_intern_text(profile, pick(seed, 2) ? "Host" : "Cuda");
  } else if (table == KP_TABLE_NODES) {
    key.tag = KP_KIND_REGION + pick(seed, 2);
  } else if (table == KP_TABLE_RANKS) {
    key.tag = profile->head.first_rank;
  }
  return table == KP_TABLE_RUN ? 0 : kp_row_add(profile, table, key);
}

static inline void fill_row(kp_profile *profile, kp_table table, uint32_t row, uint64_t *seed) {
  KP_EACH_METRIC (metric, profile, table) {
    uint64_t value = pick(seed, 8) ? pick(seed, 3) : next_random(seed) >> (8 + pick(seed, 56));
    if (kp_metrics[metric].derived) {
      continue;
    }
    if (kp_metrics[metric].rule == KP_RULE_TEXT) {
      kp_put_text(profile, metric, row, value == 0 ? "" : value == 1 ? "one" : "more");
    } else if (kp_metrics[metric].rule == KP_RULE_SQUARES) {
      kp_put_squares(profile, metric, row, (kp_u128)value * value);
    } else {
      kp_put(profile, metric, row, value);
    }
  }
}

static inline kp_profile *random_rank(uint64_t seed, uint32_t rank, uint32_t size) {
  seed = seed * 1000 + rank;
  kp_profile *profile = kp_profile_new(&(kp_head){"run", 1 + pick(&seed, 9), size, 1, rank, false});
  CHECK(profile);
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    bool single = table == KP_TABLE_RUN || table == KP_TABLE_RANKS;
    for (uint32_t n = single ? 1 : pick(&seed, 9); n > 0 && !kp_tables[table].derived; n--) {
      fill_row(profile, table, random_row(profile, table, &seed), &seed);
    }
  }
  CHECK(kp_profile_derive(profile));
  return profile;
}

static inline void print_cell(FILE *out, const kp_profile *profile, kp_metric metric,
                              uint32_t row) {
  kp_u128 parts[7] = {0};
  if (kp_metric_has_stat(metric)) {
    kp_stat s = kp_get_stat(profile, metric, row);
    memcpy(parts, (kp_u128[]){s.sum, s.squares, s.min, s.max, s.min_rank, s.max_rank, s.unknown},
           sizeof parts);
  } else if (kp_metrics[metric].rule == KP_RULE_SQUARES) {
    parts[0] = kp_get_squares(profile, metric, row);
  } else if (kp_metrics[metric].rule == KP_RULE_TEXT) {
    fputs(kp_get_text(profile, metric, row), out);
  } else {
    parts[0] = kp_get(profile, metric, row);
  }
  uint64_t digest = 0;
  for (size_t i = 0; i < 7; i++) {
    digest ^= (uint64_t)parts[i];
    digest = next_random(&digest) ^ (uint64_t)(parts[i] >> 64);
    digest = next_random(&digest);
  }
  fprintf(out, " %llx", (unsigned long long)digest);
}

static inline char *row_text(const kp_profile *profile, kp_table table, uint32_t row) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  CHECK(out);
  kp_key key = kp_row_key(profile, table, row);
  fprintf(out, "%s '%s' ", kp_tables[table].name, kp_text(profile, key.label));
  if (kp_tables[table].tag_is_text) {
    fputs(kp_text(profile, key.tag), out);
  } else {
    fprintf(out, "%u", key.tag);
  }
  for (uint32_t node = key.node; node != KP_ROOT; node = kp_node_parent(profile, node)) {
    fprintf(out, " in '%s' %d", kp_node_label(profile, node), kp_node_kind(profile, node));
  }
  KP_EACH_METRIC (metric, profile, table) {
    print_cell(out, profile, metric, row);
  }
  fclose(out);
  return text;
}

static inline int compare_lines(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static inline void check_same_content(const kp_profile *a, const kp_profile *b) {
  CHECK(a->head.ranks == b->head.ranks && a->head.first_rank == b->head.first_rank);
  CHECK(a->head.started == b->head.started && a->head.run_ranks == b->head.run_ranks);
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    uint32_t count = kp_row_count(a, table);
    char *lines[2][256];
    CHECK(count == kp_row_count(b, table) && count <= 256);
    for (int side = 0; side < 2; side++) {
      for (uint32_t row = 0; row < count; row++) {
        lines[side][row] = row_text(side ? b : a, table, row);
      }
      qsort(lines[side], count, sizeof(char *), compare_lines);
    }
    for (uint32_t row = 0; row < count; row++) {
      CHECK_TEXT(lines[0][row], lines[1][row]);
      free(lines[0][row]);
      free(lines[1][row]);
    }
  }
}

#endif
