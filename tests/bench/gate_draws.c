/* Draws sides from pools of stored reports, and judges them as compare and bench do, for
 * tests/bench/gate_rates.py. Reading each report once is what makes thousands of verdicts cheap.
 *
 *   gate_draws DRAWS BASE_RUNS NEW_RUNS LABEL BASE_POOL [NEW_POOL]
 *
 * With BASE_RUNS of 0, both sides grow as in bench, up to NEW_RUNS. Without a NEW_POOL, both sides
 * come from the one pool and share no run. It prints the percentages of draws that failed, that
 * named a node whose label holds LABEL, and that were unsettled, and then the mean runs a side. */
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/load/input.h"
#include "kpreport/query/compare/judge.h"
#include "tests/support/check.h"

typedef struct {
  kp_profile **profiles;
  size_t count;
} pool;

typedef struct {
  double failed;
  double named;
  double unsettled;
  double runs;
} outcome;

static pool read_pool(const char *folder) {
  kp_run_list list;
  kp_error error;
  CHECK(kp_find_runs(&folder, 1, &list, &error));
  pool runs = {(kp_profile **)kp_xcalloc(list.count, sizeof(kp_profile *)), list.count};
  for (size_t i = 0; i < list.count; i++) {
    runs.profiles[i] = kp_run_load(list.runs[i], NULL, &error);
    CHECK(runs.profiles[i]);
  }
  kp_run_list_free(&list);
  return runs;
}

static void shuffle(pool runs, uint64_t *seed) {
  for (size_t left = runs.count; left > 1; left--) {
    size_t chosen = next_random(seed) % left;
    kp_profile *last = runs.profiles[left - 1];
    runs.profiles[left - 1] = runs.profiles[chosen];
    runs.profiles[chosen] = last;
  }
}

/* The base side is the start of its pool and the new side the end of its own. */
static outcome judge(const pool pools[2], const size_t runs[2], unsigned looks, const char *label) {
  const kp_rules rules = KP_GATE_DEFAULTS;
  kp_comparison comparison;
  kp_error error;
  kp_comparison_open(&comparison, &rules, false);
  for (size_t i = 0; i < runs[KP_BASE]; i++) {
    kp_comparison_add(&comparison, KP_BASE, pools[KP_BASE].profiles[i], "base");
  }
  for (size_t i = 1; i <= runs[KP_NEW]; i++) {
    kp_comparison_add(&comparison, KP_NEW, pools[KP_NEW].profiles[pools[KP_NEW].count - i], "new");
  }
  CHECK(kp_comparison_judge(&comparison, (kp_judging){.looks = looks}, &error));
  outcome found = {kp_comparison_failed(&comparison), 0, !kp_comparison_is_settled(&comparison),
                   (double)runs[KP_NEW]};
  for (size_t i = 0; i < comparison.status_counts[KP_REGRESSED]; i++) {
    if (strstr(kp_node_label(comparison.index.paths, comparison.changes[i].node), label)) {
      found.named = 1;
    }
  }
  kp_comparison_free(&comparison);
  return found;
}

static outcome bench(const pool pools[2], size_t max_runs, const char *label) {
  outcome found = {.unsettled = 1};
  for (size_t runs = 0; found.unsettled > 0 && runs < max_runs;) {
    runs = kp_next_look(runs, max_runs);
    found = judge(pools, (size_t[]){runs, runs}, kp_look_count(max_runs), label);
  }
  return found;
}

int main(int argc, char **argv) {
  CHECK(argc == 6 || argc == 7);
  size_t draws = strtoul(argv[1], NULL, 10);
  const size_t runs[2] = {strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10)};
  pool pools[2] = {read_pool(argv[5])};
  pools[KP_NEW] = argc == 7 ? read_pool(argv[6]) : pools[KP_BASE];
  CHECK(pools[KP_BASE].count >= (runs[KP_BASE] ? runs[KP_BASE] : runs[KP_NEW]) + runs[KP_NEW] &&
        pools[KP_NEW].count >= runs[KP_NEW]);
  uint64_t seed = 1;
  outcome sum = {0};
  for (size_t draw = 0; draw < draws; draw++) {
    shuffle(pools[KP_BASE], &seed);
    shuffle(pools[KP_NEW], &seed);
    outcome one =
        runs[KP_BASE] ? judge(pools, runs, 1, argv[4]) : bench(pools, runs[KP_NEW], argv[4]);
    sum = (outcome){sum.failed + one.failed, sum.named + one.named, sum.unsettled + one.unsettled,
                    sum.runs + one.runs};
  }
  double percent = 100 / (double)draws;
  printf("%.1f %.1f %.1f %.1f\n", sum.failed * percent, sum.named * percent,
         sum.unsettled * percent, sum.runs / (double)draws);
  return 0;
}
