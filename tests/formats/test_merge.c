/* The codec keeps a profile's content, and the merge gives the right figures in any order. */
#include "analysis/run_facts.h"
#include "formats/base/buffer.h"
#include "formats/kpt/decode.h"
#include "formats/kpt/encode.h"
#include "tests/formats/random_run.h"

enum { SEEDS = 150, MAX_RANKS = 9 };

static kp_profile *through_codec(kp_profile *profile, bool deflate) {
  kp_buffer bytes = {0};
  kp_error error;
  CHECK(kp_profile_encode(profile, (kp_origin){0}, deflate, kp_buffer_append, &bytes));
  kp_profile *copy = kp_profile_decode_whole(bytes.data, bytes.size, NULL, &error);
  CHECK(copy);
  free(bytes.data);
  return copy;
}

/* Joins random pairs, some of them after a trip through the codec, as a reduction's messages. */
static kp_profile *merge_in_random_order(uint64_t seed, uint32_t first, uint32_t size) {
  kp_profile *parts[MAX_RANKS] = {0};
  uint32_t count = 0;
  for (; first + count < size; count++) {
    parts[count] = random_rank(seed, first + count, size);
  }
  while (count > 1) {
    uint32_t taken = pick(&seed, count);
    kp_profile *from = parts[taken];
    parts[taken] = parts[--count];
    if (pick(&seed, 3) == 0) {
      kp_profile *copy = through_codec(from, pick(&seed, 2));
      check_same_content(from, copy);
      kp_profile_free(from);
      from = copy;
    }
    CHECK(kp_profile_merge(parts[pick(&seed, count)], from));
    kp_profile_free(from);
  }
  return parts[0];
}

static uint32_t same_row(const kp_profile *in, const kp_profile *of, kp_table table, uint32_t row) {
  kp_key key = kp_row_key(of, table, row);
  key.node = key.node == KP_ROOT ? KP_ROOT : same_row(in, of, KP_TABLE_NODES, key.node);
  key.label = kp_text_find(in, kp_text(of, key.label));
  key.tag = kp_tables[table].tag_is_text ? kp_text_find(in, kp_text(of, key.tag)) : key.tag;
  return kp_row_find(in, table, key);
}

static uint64_t value_on(const kp_profile *rank, const kp_profile *all, kp_metric metric,
                         uint32_t row) {
  uint32_t own = same_row(rank, all, kp_metrics[metric].table, row);
  return own == KP_NONE ? 0 : kp_get(rank, metric, own);
}

static void check_stat(const kp_profile *all, kp_profile **ranks, kp_metric metric, uint32_t row) {
  kp_stat expected = {.min = UINT64_MAX, .max_rank = all->head.first_rank};
  for (uint32_t rank = all->head.first_rank; rank < all->head.run_ranks; rank++) {
    uint64_t value = value_on(ranks[rank], all, metric, row);
    expected.sum += value;
    expected.squares += (kp_u128)value * value;
    expected.min_rank = value < expected.min ? rank : expected.min_rank;
    expected.max_rank = value > expected.max ? rank : expected.max_rank;
    expected.min = value < expected.min ? value : expected.min;
    expected.max = value > expected.max ? value : expected.max;
  }
  kp_stat stat = kp_get_stat(all, metric, row);
  CHECK(stat.sum == expected.sum && stat.squares == expected.squares && !stat.unknown);
  CHECK(stat.min == expected.min && stat.min_rank == expected.min_rank);
  CHECK(stat.max == expected.max && stat.max_rank == expected.max_rank);
}

static void check_at_peak(const kp_profile *all, kp_profile **ranks, uint32_t space) {
  kp_stat peak = kp_get_stat(all, KP_SPACE_PEAK, space);
  uint64_t total = 0;
  for (uint32_t row = 0; row < kp_row_count(all, KP_TABLE_ALLOCS); row++) {
    if (kp_row_key(all, KP_TABLE_ALLOCS, row).tag == kp_row_key(all, KP_TABLE_SPACES, space).tag) {
      for (kp_metric m = KP_ALLOC_AT_PEAK_BYTES; m <= KP_ALLOC_AT_PEAK_COUNT; m++) {
        CHECK(kp_get(all, m, row) == value_on(ranks[peak.max_rank], all, m, row));
      }
      total += kp_get(all, KP_ALLOC_AT_PEAK_BYTES, row);
    }
  }
  CHECK(total == peak.max);
}

static void check_run(uint64_t seed) {
  uint32_t size = 3 + (uint32_t)(seed % (MAX_RANKS - 2));
  uint32_t first = seed % 4 == 0;
  kp_profile *ranks[MAX_RANKS] = {0};
  kp_profile *all = kp_profile_new(&(kp_head){0});
  for (uint32_t rank = first; rank < size; rank++) {
    ranks[rank] = random_rank(seed, rank, size);
    CHECK(kp_profile_merge(all, ranks[rank]));
  }
  for (kp_metric metric = 0; metric < KP_METRIC_COUNT; metric++) {
    uint32_t rows = kp_metric_has_stat(metric) ? kp_row_count(all, kp_metrics[metric].table) : 0;
    for (uint32_t row = 0; row < rows; row++) {
      check_stat(all, ranks, metric, row);
    }
  }
  for (uint32_t space = 0; space < kp_row_count(all, KP_TABLE_SPACES); space++) {
    check_at_peak(all, ranks, space);
  }
  kp_profile *other = merge_in_random_order(seed, first, size);
  check_same_content(all, other);
  kp_profile_free(other);
  kp_profile_free(all);
  for (uint32_t rank = first; rank < size; rank++) {
    kp_profile_free(ranks[rank]);
  }
}

/* A rank whose kernels, of 3 ns each, have labels that no other rank has. */
static kp_profile *rank_of_own_labels(uint32_t rank, uint32_t kernels, size_t length) {
  static char label[KP_MAX_LABEL];
  kp_profile *profile = kp_profile_new(&(kp_head){"run", 1, 3, 1, rank, false});
  memset(label, 'x', sizeof label);
  kp_row_add(profile, KP_TABLE_RANKS, (kp_key){0, 0, rank});
  for (uint32_t i = 0; i < kernels; i++) {
    label[sprintf(label, "k%u.%u", rank, i)] = 'x';
    kp_key key = {KP_ROOT, kp_intern(profile, label, length), KP_KIND_FOR};
    kp_put(profile, KP_NODE_TIME, kp_row_add(profile, KP_TABLE_NODES, key), 3);
  }
  CHECK(kp_profile_derive(profile));
  return profile;
}

static void check_limit(uint32_t kernels, size_t length, uint32_t named) {
  kp_profile *all = rank_of_own_labels(0, kernels, length);
  for (uint32_t rank = 1; rank < 3; rank++) {
    kp_profile *next = rank_of_own_labels(rank, kernels, length);
    CHECK(kp_profile_merge(all, next));
    kp_profile_free(next);
  }
  CHECK(kp_row_count(all, KP_TABLE_NODES) == named + 2 && kp_run_has_warning(all, "merge-limit"));
  kp_stat other = kp_get_stat(all, KP_NODE_TIME, kp_child_find(all, KP_ROOT, KP_OTHER_LABEL));
  CHECK(other.sum == 3 * (3 * (kp_u128)kernels - named) && !other.unknown);
  CHECK(other.min == 0 && other.min_rank == 0 && other.max_rank == 2);
  CHECK(kp_get(all, KP_NODE_RANKS, kp_child_find(all, KP_ROOT, KP_OTHER_LABEL)) == 1);
  const kp_metric times[] = {KP_NODE_SELF, KP_LABEL_TIME};
  for (size_t i = 0; i < 2; i++) {
    kp_u128 sum = 0;
    for (uint32_t row = 0; row < kp_row_count(all, kp_metrics[times[i]].table); row++) {
      sum += kp_get_stat(all, times[i], row).sum;
    }
    CHECK(sum == 9 * (kp_u128)kernels);
  }
  kp_profile_free(all);
}

int main(void) {
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    check_run(seed);
  }
  check_limit(84000, 12, KP_MAX_NAMED_ROWS);
  check_limit(350, KP_MAX_LABEL, KP_MAX_LABEL_BYTES / KP_MAX_LABEL);
  return 0;
}
