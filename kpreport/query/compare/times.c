/* Judges GPU time and then host time, from the leaves up, so that a slowdown is reported at the
 * deepest node that explains it, and not again at its ancestors or where others wait for it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/query/compare/trial.h"

/* Waiting may exceed the delay behind it by this factor, for noise. */
static const double wait_slack = 1.5;
/* A child with this much of its parent's growth is its cause. */
static const double heir_share = 0.7;

/* The growth that waiting could be a consequence of. */
typedef struct {
  double any_work;  /* of all work */
  double slow_work; /* of the work that passed its threshold */
  double saved;     /* by the work that fell by its threshold, and on the GPU */
  double waiting;
  double lone_loss; /* of the kernel that slowed most on one rank */
  uint32_t lone_rank;
} delays;

static double threshold_of(const kp_trial *trial, uint32_t node) {
  return trial->study->policies[node].threshold[trial->measure];
}

void kp_pass_up(kp_trial *trial, uint32_t item, double explained, double waited, kp_status status) {
  const kp_study *study = trial->study;
  double gain = 0;
  for (uint32_t node = item; node != KP_NONE; node = study->nodes[node].next) {
    gain += fmax(0, kp_growth(trial->nodes[node].time));
  }
  for (uint32_t node = item; node != KP_NONE; node = study->nodes[node].next) {
    double share = gain > 0 ? fmax(0, kp_growth(trial->nodes[node].time)) / gain : 0;
    for (uint32_t above = node; above != KP_ROOT;) {
      above = kp_node_parent(study->paths, above);
      trial->nodes[above].explained += share * explained;
      trial->nodes[above].waited += share * waited;
      trial->nodes[above].beneath |= (uint8_t)(1 << status);
    }
  }
}

static delays find_delays(const kp_trial *trial) {
  const kp_study *study = trial->study;
  double gpu_growth = kp_growth(kp_node_levels(study, KP_MEASURE_GPU, KP_ROOT, KP_PART_MAX));
  delays found = {trial->gpu_loss, trial->gpu_loss, fmax(0, -gpu_growth), .lone_rank = KP_NONE};
  for (uint32_t item = study->comparison->atlas.flat ? 1 : 0; item < study->count; item++) {
    kp_role role = study->nodes[item].role;
    kp_levels own = {0, 0};
    for (uint32_t node = item; study->nodes[item].leader == item && node != KP_NONE;
         node = study->nodes[node].next) {
      own.base += trial->nodes[node].own.base;
      own.new += trial->nodes[node].own.new;
    }
    if (role == KP_ROLE_WAIT || role == KP_ROLE_POLL) {
      found.waiting += kp_growth(own);
    } else if (kp_exceeds(-kp_growth(own), own.base, threshold_of(trial, item))) {
      found.saved -= kp_growth(own);
    } else if (kp_growth(own) > 0 && role != KP_ROLE_UNSEEN) {
      bool slow = kp_exceeds(kp_growth(own), own.base, threshold_of(trial, item));
      found.any_work += kp_growth(own);
      found.slow_work += slow ? kp_growth(own) : 0;
      if (slow && kp_growth(own) > found.lone_loss &&
          kp_kind_is_kokkos(kp_node_kind(study->paths, item))) {
        uint32_t rank = kp_lone_rank(study, trial->measure, item);
        found.lone_rank = rank == KP_NONE ? found.lone_rank : rank;
        found.lone_loss = rank == KP_NONE ? found.lone_loss : kp_growth(own);
      }
    }
  }
  return found;
}

/* Whether an item's growth is that of waiting for something else. */
static bool only_waits(const kp_trial *trial, const delays *delay, const kp_test *test) {
  const kp_study *study = trial->study;
  uint32_t item = test->change.node;
  double growth = test->unexplained;
  if (trial->measure != KP_MEASURE_TIME || item == KP_ROOT || !(growth > 0)) {
    return false;
  }
  if (kp_is_flat_region(study, item)) {
    return growth <= wait_slack * delay->slow_work;
  }
  /* The rank that comes last does not wait, so a call that is itself slower is slower there too. */
  bool on_all_ranks =
      kp_growth(kp_item_levels(study, trial->measure, item, KP_PART_MIN)) > growth / 2;
  if (study->nodes[item].role == KP_ROLE_WAIT) {
    return growth <= wait_slack * (on_all_ranks ? delay->slow_work : delay->any_work) ||
           delay->waiting < growth / 2 || kp_growth(study->wall) < growth / 2;
  }
  if (kp_kind_is_kokkos(kp_node_kind(study->paths, item))) {
    /* A reduction or a copy waits for the device, and the longer if the host gets there sooner. */
    bool on_device = kp_item_levels(study, KP_MEASURE_GPU, item, KP_PART_MAX).base > 0;
    return growth <= wait_slack * trial->gpu_loss ||
           (on_device && study->known[KP_MEASURE_GPU] && kp_growth(study->wall) < growth / 2);
  }
  /* A region around MPI calls that are not timed. */
  return trial->gpu_causes[item] ||
         (!on_all_ranks && growth <= wait_slack * delay->lone_loss &&
          kp_usual_rank(study, trial->measure, item, false) == delay->lone_rank);
}

static double find_unexplained(const kp_trial *trial, const kp_test *test) {
  double growth = kp_growth(test->change.levels);
  for (uint32_t node = test->change.node; node != KP_NONE; node = trial->study->nodes[node].next) {
    const kp_trial_node *t = &trial->nodes[node];
    /* Waiting for what nobody was blamed for is no excuse for a longer run. */
    bool excused = node != KP_ROOT || t->explained > 0 || trial->gpu_loss > 0;
    growth -= t->moved + t->explained + (excused ? t->waited : 0);
  }
  return growth;
}

static void blame(kp_trial *trial, kp_test *test) {
  kp_pass_up(trial, test->change.node, test->unexplained, 0, KP_REGRESSED);
  trial->gpu_loss += trial->measure == KP_MEASURE_GPU ? test->unexplained : 0;
  /* A child that noise kept from failing by itself is still the cause. */
  kp_test *cause = test;
  for (uint32_t heir = 0; (heir = trial->nodes[cause->change.node].heir) &&
                          trial->tests[heir - 1].unexplained >= heir_share * test->unexplained;) {
    cause->change.status = KP_STATUS_COUNT;
    cause = &trial->tests[heir - 1];
  }
  cause->change.status = KP_REGRESSED;
  cause->change.runs_needed = 0;
  cause->change.rank = kp_lone_rank(trial->study, trial->measure, cause->change.node);
  trial->gpu_causes[cause->change.node] |= trial->measure == KP_MEASURE_GPU;
}

static void offer_as_heir(kp_trial *trial, kp_test *test) {
  uint32_t node = test->change.node;
  while (node != KP_ROOT) {
    node = kp_node_parent(trial->study->paths, node);
    kp_trial_node *above = &trial->nodes[node];
    if (above->test) {
      if (!above->heir || trial->tests[above->heir - 1].unexplained < test->unexplained) {
        above->heir = (uint32_t)(test - trial->tests) + 1;
      }
      return;
    }
  }
}

static bool has_improved(const kp_trial *trial, const kp_test *test, double threshold) {
  uint32_t item = test->change.node;

  return !(trial->nodes[item].beneath & 1 << KP_IMPROVED) &&
         kp_exceeds(-test->unexplained, test->change.levels.base, fmin(threshold, 0.9)) &&
         kp_is_significant(trial, test, threshold, -1);
}

/* With one run a side, noise that is only assumed must not overrule the threshold that was asked
 * for. */
static void limit_assumed_noise(kp_evidence *level, double threshold) {
  double assumed = fmin(KP_ASSUMED_NOISE, fmax(threshold / 4, 1e-4));
  if (level->variance >= pow(KP_ASSUMED_NOISE, 2)) {
    level->variance += pow(assumed, 2) - pow(KP_ASSUMED_NOISE, 2);
    level->error = sqrt(2 * level->variance);
  }
}

static void judge_test(kp_trial *trial, const delays *delay, kp_test *test) {
  uint32_t item = test->change.node;
  const kp_evidence *evidence = &test->views[KP_VIEW_LEVEL];
  double threshold = threshold_of(trial, item);
  double base = test->change.levels.base;
  uint8_t beneath = trial->nodes[item].beneath;
  if (trial->study->runs == 2) {
    limit_assumed_noise(&test->views[KP_VIEW_LEVEL], threshold);
  }
  test->unexplained = find_unexplained(trial, test);
  if (only_waits(trial, delay, test)) {
    kp_pass_up(trial, item, 0, test->unexplained, KP_UNCHANGED);
    return;
  }
  bool grew = kp_exceeds(fmin(test->unexplained, kp_growth(test->change.levels)), base, threshold);
  /* Beside a cause that is already named, the rest must stand out from the noise by itself. */
  bool stands_out = !(beneath & 1 << KP_REGRESSED) ||
                    test->unexplained > 3 * evidence->error * test->change.levels.new;
  if (grew && stands_out && kp_is_significant(trial, test, threshold, 1)) {
    blame(trial, test);
    return;
  }
  double resolution = fmax(threshold, 0.05);
  bool blurred = evidence->error > 0.75 * resolution &&
                 evidence->difference + 2 * evidence->error > resolution;
  if (has_improved(trial, test, threshold)) {
    bool waits_less = trial->study->nodes[item].role == KP_ROLE_WAIT &&
                      (-test->unexplained <= wait_slack * delay->saved ||
                       kp_growth(trial->study->wall) > test->unexplained / 2);
    test->change.status = waits_less ? KP_UNCHANGED : KP_IMPROVED;
    kp_pass_up(trial, item, 0, 0, KP_IMPROVED);
  } else if ((grew || blurred) && !(beneath & (1 << KP_REGRESSED | 1 << KP_NOISY))) {
    kp_mark_noisy(trial->study, &test->change, evidence, kp_test_alpha(trial, test, KP_VIEW_LEVEL));
  }
  bool allowed =
      !grew && threshold > threshold_of(trial, kp_node_parent(trial->study->paths, item));
  if (allowed || test->change.status != KP_UNCHANGED) {
    kp_pass_up(trial, item, allowed ? fmax(0, test->unexplained) : 0, 0, test->change.status);
  }
  if (grew) {
    offer_as_heir(trial, test);
  }
}

static int by_height(const void *left, const void *right) {
  const kp_test *a = left;
  const kp_test *b = right;
  return a->height != b->height
             ? (a->height < b->height ? -1 : 1)
             : (a->change.node > b->change.node) - (a->change.node < b->change.node);
}

static void add_test(kp_trial *trial, uint32_t item) {
  const kp_study *study = trial->study;
  const kp_study_node *n = &study->nodes[item];
  kp_levels levels = kp_is_alone(study, item)
                         ? trial->nodes[item].time
                         : kp_item_levels(study, trial->measure, item, KP_PART_MAX);
  if (n->role == KP_ROLE_POLL) {
    kp_pass_up(trial, item, 0, fmax(0, kp_growth(levels)), KP_UNCHANGED);
  }
  bool went = n->sides == KP_IN_BASE;
  if (n->role > KP_ROLE_WAIT || went || trial->nodes[item].pooled || isnan(kp_growth(levels))) {
    return;
  }
  if (!kp_is_costly(study, levels) && (item != KP_ROOT || trial->measure != KP_MEASURE_TIME)) {
    bool allowed =
        n->height == 0 && threshold_of(trial, item) > study->comparison->atlas.rules->threshold;
    if (allowed && kp_growth(levels) > 0 &&
        threshold_of(trial, item) > threshold_of(trial, kp_node_parent(study->paths, item))) {
      kp_pass_up(trial, item, fmin(kp_growth(levels), levels.base * threshold_of(trial, item)), 0,
                 KP_UNCHANGED);
    }
    return;
  }
  kp_test *test = &trial->tests[trial->test_count++];
  test->change = kp_change_of(study, item, trial->measure, KP_UNCHANGED, levels);
  for (uint32_t node = item; node != KP_NONE; node = study->nodes[node].next) {
    test->height =
        study->nodes[node].height > test->height ? study->nodes[node].height : test->height;
  }
}

static void prepare(kp_trial *trial) {
  const kp_study *study = trial->study;
  for (uint32_t node = 0; node < study->count; node++) {
    trial->nodes[node].time = kp_node_levels(study, trial->measure, node, KP_PART_MAX);
    trial->nodes[node].own = kp_node_levels(study, trial->measure, node, KP_PART_OWN);
  }
  kp_account_moves(trial);
  for (uint32_t node = 0; node < study->count; node++) {
    if (study->nodes[node].leader == node) {
      add_test(trial, node);
    }
  }
  qsort(trial->tests, trial->test_count, sizeof *trial->tests, by_height);
  for (size_t i = 0; i < trial->test_count; i++) {
    trial->nodes[trial->tests[i].change.node].test = (uint32_t)i + 1;
  }
}

static bool judge_measure(kp_trial *trial) {
  prepare(trial);
  if (!kp_gather_evidence(trial)) {
    return false;
  }
  kp_judge_pool(trial);
  delays delay = find_delays(trial);
  for (size_t i = 0; i < trial->test_count; i++) {
    judge_test(trial, &delay, &trial->tests[i]);
  }
  for (size_t i = 0; i < trial->test_count; i++) {
    if (trial->tests[i].change.status != KP_STATUS_COUNT) {
      kp_study_report(trial->study, trial->tests[i].change);
    }
  }
  return true;
}

bool kp_judge_times(kp_study *study) {
  static const kp_measure order[] = {KP_MEASURE_GPU, KP_MEASURE_TIME};
  bool *gpu_causes = calloc(study->count, sizeof *gpu_causes);
  double gpu_loss = 0;
  bool ok = gpu_causes;
  for (size_t i = 0; ok && i < 2; i++) {
    if (!study->known[order[i]]) {
      continue;
    }
    kp_trial trial = {study,
                      order[i],
                      calloc(study->count, sizeof *trial.nodes),
                      calloc(study->count, sizeof *trial.tests),
                      .pool_series = calloc(study->runs, sizeof(double)),
                      .gpu_causes = gpu_causes,
                      .gpu_loss = gpu_loss};
    ok = trial.nodes && trial.tests && trial.pool_series && judge_measure(&trial);
    gpu_loss = trial.gpu_loss;
    free(trial.nodes);
    free(trial.tests);
    free(trial.pool_series);
  }
  free(gpu_causes);
  return ok;
}
