/* Drives the real comparison with simulated runs, prints its rates, and asserts them.
 * Usage: test_compare_simulation [TRIALS]
 *
 * A run has 4 ranks and 30 kernels of equal share. Noise is lognormal: 3% for the run, 2-8% for
 * each kernel, and 1% for each rank of it. In 30% of runs one kernel on one rank stalls by 1.5-3
 * times. */
#include "formats/model/cell.h"
#include "kpreport/query/compare/judge.h"
#include "tests/support/noise.h"

enum { RANKS = 4, KERNELS = 30, ALL = -1 };

typedef struct {
  const char *name;
  double run_noise;
  bool barrier; /* each kernel is followed by an MPI call in which all wait for the slowest */
  bool renamed; /* in the new runs every kernel has another name, inside a new region */
} setting;

typedef struct {
  double factor;
  int kernel; /* or ALL */
  int rank;   /* or ALL */
} slowdown;

static uint64_t seed;

static void put(kp_profile *profile, kp_metric metric, uint32_t node, const double values[RANKS]) {
  kp_stat stat = kp_stat_of((uint64_t)values[0], 0);
  for (uint32_t rank = 1; rank < RANKS; rank++) {
    kp_stat one = kp_stat_of((uint64_t)values[rank], rank);
    kp_stat_merge(&stat, &one);
  }
  kp_set_stat(profile, metric, node, stat);
}

static uint32_t add_node(kp_profile *profile, uint32_t parent, const char *label, kp_kind kind) {
  uint32_t node =
      kp_row_add(profile, KP_TABLE_NODES, (kp_key){parent, kp_intern_text(profile, label), kind});
  put(profile, KP_NODE_CALLS, node, (double[RANKS]){100, 100, 100, 100});
  return node;
}

static void draw_times(const setting *s, const double *noise, slowdown slow,
                       double times[KERNELS][RANKS]) {
  double pace = next_lognormal(&seed, s->run_noise);
  for (int kernel = 0; kernel < KERNELS; kernel++) {
    double level = 1e8 * pace * next_lognormal(&seed, noise[kernel]);
    for (int rank = 0; rank < RANKS; rank++) {
      bool slowed =
          (slow.kernel == ALL || slow.kernel == kernel) && (slow.rank == ALL || slow.rank == rank);
      times[kernel][rank] = level * next_lognormal(&seed, 0.01) * (slowed ? slow.factor : 1);
    }
  }
  if (next_uniform(&seed, 0, 1) < 0.3) {
    double *stalled = times[next_random(&seed) % KERNELS];
    stalled += next_random(&seed) % RANKS;
    *stalled *= next_uniform(&seed, 1.5, 3);
  }
}

static kp_profile *make_run(const setting *s, kp_side side, double times[KERNELS][RANKS]) {
  kp_profile *profile =
      kp_profile_new(&(kp_head){.run_ranks = RANKS, .ranks = RANKS, .merged = true});
  CHECK(profile);
  bool renamed = s->renamed && side == KP_NEW;
  uint32_t solve = add_node(profile, KP_ROOT, "solve", KP_KIND_REGION);
  uint32_t parent = renamed ? add_node(profile, solve, "sweep", KP_KIND_REGION) : solve;
  double wall[RANKS] = {0};
  double waited[RANKS] = {0};
  for (int kernel = 0; kernel < KERNELS; kernel++) {
    const double *t = times[kernel];
    char label[16];
    snprintf(label, sizeof label, renamed ? "new%d" : "%d", kernel);
    put(profile, KP_NODE_TIME, add_node(profile, parent, label, KP_KIND_FOR), t);
    for (int rank = 0; rank < RANKS; rank++) {
      double wait = s->barrier ? fmax(fmax(t[0], t[1]), fmax(t[2], t[3])) - t[rank] + 1e5 : 0;
      waited[rank] += wait;
      wall[rank] += t[rank] + wait;
    }
  }
  if (s->barrier) {
    put(profile, KP_NODE_TIME, add_node(profile, parent, "MPI_Allreduce", KP_KIND_MPI), waited);
  }
  put(profile, KP_NODE_TIME, parent, wall);
  put(profile, KP_NODE_TIME, solve, wall);
  put(profile, KP_NODE_TIME, KP_ROOT, wall);
  kp_put(profile, KP_RUN_TIMING, 0, KP_TIMING_HOST);
  return profile;
}

typedef struct {
  double failed;
  double named;  /* the slowed kernel is among the regressions */
  double ranked; /* and so is its rank, or none where all slowed */
  double alone;  /* and nothing else is */
} rates;

static void count_verdict(const kp_comparison *comparison, slowdown slow, rates *sum) {
  size_t regressed = comparison->status_counts[KP_REGRESSED];
  char label[16];
  snprintf(label, sizeof label, "%d", slow.kernel);
  sum->failed += regressed > 0;
  for (size_t i = 0; i < regressed; i++) {
    const kp_change *change = &comparison->changes[i];
    if (strcmp(kp_node_label(comparison->index.paths, change->node), label) == 0) {
      sum->named++;
      sum->ranked += change->rank == (slow.rank == ALL ? KP_NONE : (uint32_t)slow.rank);
      sum->alone += regressed == 1;
    }
  }
}

static rates simulate(const setting *s, const int runs[2], slowdown slow, int trials) {
  const kp_rules rules = KP_GATE_DEFAULTS;
  rates sum = {0};
  for (int trial = 0; trial < trials; trial++) {
    double noise[KERNELS];
    for (int kernel = 0; kernel < KERNELS; kernel++) {
      noise[kernel] = next_uniform(&seed, 0.02, 0.08);
    }
    slow.kernel = slow.kernel == ALL ? ALL : trial % KERNELS;
    slow.rank = slow.rank == ALL ? ALL : trial % RANKS;
    kp_comparison comparison;
    kp_error error;
    kp_comparison_open(&comparison, &rules, false);
    for (int run = 0; run < runs[KP_BASE] + runs[KP_NEW]; run++) {
      kp_side side = run < runs[KP_BASE] ? KP_BASE : KP_NEW;
      double times[KERNELS][RANKS];
      draw_times(s, noise, side == KP_NEW ? slow : (slowdown){1, ALL, ALL}, times);
      kp_profile *profile = make_run(s, side, times);
      kp_comparison_add(&comparison, side, profile, "run");
      kp_profile_free(profile);
    }
    CHECK(kp_comparison_judge(&comparison, (kp_judging){.looks = 1}, &error));
    count_verdict(&comparison, slow, &sum);
    kp_comparison_free(&comparison);
  }
  double percent = 100.0 / trials;
  return (rates){sum.failed * percent, sum.named * percent, sum.ranked * percent,
                 sum.alone * percent};
}

/* Percentages: the most false alarms, and the fewest of each slowdown that must be caught. */
typedef struct {
  setting setting;
  int runs[2];
  double false_alarms;
  double one_rank;
  double all_ranks;
  double everything;
} demand;

static const demand demands[] = {
    {{"standard", 0.03, false, false}, {5, 5}, 2, 95, 85, 95},
    {{"standard", 0.03, false, false}, {5, 3}, 3, 95, 70, 85},
    {{"standard", 0.03, false, false}, {3, 3}, 3, 90, 50, 70},
    {{"standard", 0.03, false, false}, {5, 1}, 40, 85, 25, 50},
    {{"standard", 0.03, false, false}, {1, 1}, 45, 80, 25, 50},
    {{"MPI waits", 0.03, true, false}, {5, 5}, 3, 95, 85, 95},
    {{"15% run noise", 0.15, false, false}, {5, 5}, 3, 70, 60, 0},
    {{"all renamed", 0.03, false, true}, {5, 5}, 3, 0, 0, 90},
};

int main(int argc, char **argv) {
  int trials = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
  bool met = true;
  printf("%-14s %-6s %9s | one kernel +30%%: %8s %9s %6s %9s | %s\n", "setting", "runs",
         "identical", "one rank", "with rank", "alone", "all ranks", "everything +20%");
  for (size_t i = 0; i < sizeof demands / sizeof *demands; i++) {
    const demand *d = &demands[i];
    int many = trials ? trials : i == 0 ? 1000 : 200;
    int few = trials ? trials : many / 4;
    seed = i + 1;
    rates same = simulate(&d->setting, d->runs, (slowdown){1, ALL, ALL}, many);
    rates one = simulate(&d->setting, d->runs, (slowdown){1.3, 0, 0}, trials ? trials : many / 2);
    rates all = simulate(&d->setting, d->runs, (slowdown){1.3, 0, ALL}, few);
    rates everything = simulate(&d->setting, d->runs, (slowdown){1.2, ALL, ALL}, few);
    printf("%-14s %d v %d  %8.1f%% | %24.1f%% %8.1f%% %5.1f%% %8.1f%% | %5.1f%%\n", d->setting.name,
           d->runs[KP_BASE], d->runs[KP_NEW], same.failed, one.named, one.ranked, one.alone,
           all.named, everything.failed);
    met &= same.failed <= d->false_alarms && one.named >= d->one_rank &&
           all.named >= d->all_ranks && everything.failed >= d->everything;
    met &= d->runs[KP_NEW] < 3 || (one.ranked >= 0.95 * one.named && one.alone >= 0.9 * one.named);
  }
  fflush(stdout);
  CHECK(met);
  return 0;
}
