/* Numbers: their statistics, and what one rank derives from its own. */
#include <math.h>

#include "analysis/run_facts.h"
#include "tests/formats/random_run.h"

/* Days of time that differ by nanoseconds, where a sum of squares in floating point fails. */
static void check_deviation(uint64_t seed) {
  uint32_t count = 2 + pick(&seed, 50);
  uint64_t base = next_random(&seed) >> (16 + pick(&seed, 48));
  uint32_t spread = 1U << pick(&seed, 30);
  double offsets[64];
  double mean = 0;
  kp_stat stat = {.min = UINT64_MAX};
  for (uint32_t rank = 0; rank < count; rank++) {
    offsets[rank] = pick(&seed, spread);
    mean += offsets[rank] / count;
    kp_stat one = kp_stat_of(base + (uint64_t)offsets[rank], rank);
    kp_stat_merge(&stat, &one);
  }
  double variance = 0;
  for (uint32_t rank = 0; rank < count; rank++) {
    variance += (offsets[rank] - mean) * (offsets[rank] - mean) / count;
  }
  CHECK(fabs(kp_stat_stddev(&stat, count) - sqrt(variance)) <= 1e-12 * sqrt(variance));
}

static void check_what_is_unknown(void) {
  kp_stat a = {.sum = 40, .squares = 1000, .min = 10, .max = 30, .max_rank = 1};
  kp_stat sum = kp_stat_add(a, a, 2);
  CHECK(kp_stat_imbalance_pct(&a, 2) == 50 && kp_stat_stddev(&a, 2) == 10);
  CHECK(kp_stat_mean(&sum, 2) == 40 && isnan(kp_stat_max(&sum)) && isnan(kp_stat_stddev(&sum, 2)));
  CHECK(kp_stat_add(a, kp_stat_of(0, 0), 2).unknown == 0);
  CHECK(kp_stat_subtract(kp_stat_of(9, 3), kp_stat_of(4, 3), 1).max == 5);
  kp_stat larger = kp_stat_larger(a, a, 2);
  CHECK(kp_stat_max(&larger) == 30 && isnan(kp_stat_mean(&larger, 2)));
  kp_stat summary = {.sum = 20, .max = 30, .unknown = KP_UNKNOWN_MIN};
  CHECK(kp_stat_add(summary, summary, 1).unknown & KP_UNKNOWN_MAX);
}

static uint32_t add(kp_profile *profile, uint32_t parent, const char *label, kp_kind kind,
                    uint64_t time) {
  kp_key key = {parent, kp_intern_text(profile, label), kind};
  uint32_t node = kp_row_add(profile, KP_TABLE_NODES, key);
  kp_put(profile, KP_NODE_CALLS, node, 1);
  kp_put(profile, KP_NODE_TIME, node, time);
  return node;
}

static void check_derived(void) {
  kp_profile *profile = kp_profile_new(&(kp_head){"run", 1, 1, 1, 0, false});
  kp_row_add(profile, KP_TABLE_RANKS, (kp_key){0});
  kp_put(profile, KP_NODE_TIME, KP_ROOT, 1000);
  uint32_t outer = add(profile, KP_ROOT, "level", KP_KIND_REGION, 900);
  uint32_t inner = add(profile, outer, "level", KP_KIND_REGION, 500);
  uint32_t copy = add(profile, inner, "copy", KP_KIND_COPY, 200);
  add(profile, copy, "fill", KP_KIND_FOR, 150);
  add(profile, outer, "MPI_Wait", KP_KIND_MPI, 70);
  uint32_t others = add(profile, KP_ROOT, KP_OTHER_THREADS_LABEL, KP_KIND_REGION, 0);
  add(profile, others, "fill", KP_KIND_FOR, 5000);
  uint32_t host = kp_intern_text(profile, "Host");
  kp_put(profile, KP_ALLOC_REACHED, kp_row_add(profile, KP_TABLE_ALLOCS, (kp_key){copy, 0, host}),
         64);
  CHECK(kp_profile_derive(profile));
  CHECK(kp_get(profile, KP_NODE_SELF, KP_ROOT) == 100 &&
        kp_get(profile, KP_NODE_SELF, outer) == 330);
  CHECK(kp_get(profile, KP_NODE_TIME, others) == 5000);
  CHECK(kp_get(profile, KP_RANK_KERNEL, 0) == 200 && kp_get(profile, KP_RANK_MPI, 0) == 70);
  kp_key level = {0, kp_text_find(profile, "level"), KP_KIND_REGION};
  uint32_t row = kp_row_find(profile, KP_TABLE_LABELS, level);
  CHECK(kp_get(profile, KP_LABEL_TIME, row) == 900 && kp_get(profile, KP_LABEL_SELF, row) == 630);
  row = kp_row_find(profile, KP_TABLE_NODE_SPACES, (kp_key){outer, 0, host});
  CHECK(kp_get(profile, KP_NODE_SPACE_PEAK, row) == 64);
  kp_profile_free(profile);
}

int main(void) {
  for (uint64_t seed = 0; seed < 500; seed++) {
    check_deviation(seed);
  }
  check_what_is_unknown();
  check_derived();
  return 0;
}
