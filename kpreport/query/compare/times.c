/* Judges GPU time and then host time, from the leaves up, so that a slowdown is reported at the
 * deepest node that explains it, and not again at its ancestors or where others wait for it. */
#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/evidence.h"
#include "kpreport/query/compare/new_work.h"
#include "kpreport/query/compare/slow_rank.h"
#include "kpreport/query/compare/steps.h"

/* Waiting may exceed the delay behind it by this factor, for noise. */
static const double wait_slack = 1.5;
/* A child with this much of its parent's growth is its cause. */
static const double dominant_share = 0.7;
/* Only the total shows a slowdown of a few calls. As it is noisier than the quantiles, it has to
 * rule out only this many times the threshold. */
static const double thresholds_for_the_total = 2.5;

/* The growth that waiting could be a consequence of. */
typedef struct {
  double any_work;  /* of all work */
  double slow_work; /* of the work that passed its threshold */
  double saved;     /* by the work that fell by its threshold, and on the GPU */
  double waiting;
  double lone_loss; /* of the kernel that slowed most on one rank */
  uint32_t lone_rank;
} delays;

static double threshold_of(const kp_time_tests *times, uint32_t node) {
  return kp_threshold(times->aligned, times->measure, node);
}

static delays find_delays(const kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  double gpu_growth = kp_growth(kp_node_levels(aligned, KP_MEASURE_GPU, KP_ROOT, KP_PART_MAX));
  delays found = {times->gpu_loss, times->gpu_loss, fmax(0, -gpu_growth), .lone_rank = KP_NONE};
  for (uint32_t item = aligned->index->by_label ? 1 : 0; item < aligned->count; item++) {
    kp_role role = aligned->nodes[item].role;
    kp_levels own = {0, 0};
    for (uint32_t node = item; aligned->nodes[item].leader == item && node != KP_NONE;
         node = aligned->nodes[node].next) {
      own.base += times->nodes[node].own.base;
      own.new += times->nodes[node].own.new;
    }
    /* Noise can hide in the totals a slowdown that the calls show. */
    const kp_test *test =
        times->nodes[item].test ? &times->tests[times->nodes[item].test - 1] : NULL;
    if (test && test->height == 0 && test->suspect) {
      own.new = fmax(own.new, own.base + test->growth);
    }
    if (role == KP_ROLE_WAIT || role == KP_ROLE_POLL) {
      found.waiting += kp_growth(own);
    } else if (kp_exceeds(-kp_growth(own), own.base, threshold_of(times, item))) {
      found.saved -= kp_growth(own);
    } else if (kp_growth(own) > 0 && role != KP_ROLE_UNSEEN) {
      bool slow = kp_exceeds(kp_growth(own), own.base, threshold_of(times, item));
      found.any_work += kp_growth(own);
      found.slow_work += slow ? kp_growth(own) : 0;
      if (slow && kp_growth(own) > found.lone_loss &&
          kp_kind_is_kokkos(kp_node_kind(aligned->paths, item))) {
        uint32_t rank = kp_lone_rank(aligned, times->measure, item);
        if (rank != KP_NONE) {
          found.lone_rank = rank;
          found.lone_loss = kp_growth(own);
        }
      }
    }
  }
  return found;
}

/* Whether an item's growth is that of waiting for something else. */
static bool only_waits(const kp_time_tests *times, const delays *delay, const kp_test *test) {
  const kp_aligned_runs *aligned = times->aligned;
  uint32_t item = test->change.node;
  double growth = test->unexplained;
  if (times->measure != KP_MEASURE_TIME || item == KP_ROOT || !(growth > 0)) {
    return false;
  }
  if (kp_overlaps_its_siblings(aligned, item)) {
    return growth <= wait_slack * delay->slow_work;
  }
  /* The rank that comes last does not wait, so a call that is itself slower is slower there too. */
  bool on_all_ranks =
      kp_growth(kp_item_levels(aligned, times->measure, item, KP_PART_MIN)) > growth / 2;
  if (aligned->nodes[item].role == KP_ROLE_WAIT) {
    bool run_is_longer =
        kp_growth(aligned->wall) >= growth / 2 ||
        kp_exceeds(kp_growth(aligned->wall), aligned->wall.base, threshold_of(times, KP_ROOT));
    return growth <= wait_slack * (on_all_ranks ? delay->slow_work : delay->any_work) ||
           delay->waiting < growth / 2 || !run_is_longer;
  }
  if (kp_kind_is_kokkos(kp_node_kind(aligned->paths, item))) {
    /* A reduction or a copy waits for the device, and the longer if the host gets there sooner. */
    bool on_device = kp_item_levels(aligned, KP_MEASURE_GPU, item, KP_PART_MAX).base > 0;
    return growth <= wait_slack * times->gpu_loss ||
           (on_device && aligned->known[KP_MEASURE_GPU] && kp_growth(aligned->wall) < growth / 2);
  }
  /* A region around MPI calls that are not timed. */
  return times->gpu_causes[item] ||
         (!on_all_ranks && growth <= wait_slack * delay->lone_loss &&
          kp_usual_rank(aligned, times->measure, item, false) == delay->lone_rank);
}

static double find_unexplained(const kp_time_tests *times, const kp_test *test) {
  double growth = test->growth;
  for (uint32_t node = test->change.node; node != KP_NONE;
       node = times->aligned->nodes[node].next) {
    const kp_timed_node *t = &times->nodes[node];
    /* Waiting for what nobody was blamed for is no excuse for a longer run. */
    bool excused = node != KP_ROOT || t->explained > 0 || times->gpu_loss > 0;
    growth -= t->moved + t->explained + (excused ? t->waited : 0);
  }
  return growth;
}

static void blame(kp_time_tests *times, kp_test *test) {
  kp_pass_up(times, test->change.node, test->unexplained, 0, KP_REGRESSED);
  times->gpu_loss += times->measure == KP_MEASURE_GPU ? test->unexplained : 0;
  /* A child that noise kept from failing by itself is still the cause. */
  kp_test *cause = test;
  for (uint32_t dominant_child = 0;
       (dominant_child = times->nodes[cause->change.node].dominant_child) &&
       times->tests[dominant_child - 1].unexplained >= dominant_share * test->unexplained;) {
    cause->change.status = KP_STATUS_COUNT;
    cause = &times->tests[dominant_child - 1];
  }
  cause->change.status = KP_REGRESSED;
  cause->change.runs_needed = 0;
  cause->change.rank = kp_lone_rank(times->aligned, times->measure, cause->change.node);
  times->gpu_causes[cause->change.node] |= times->measure == KP_MEASURE_GPU;
}

/* The nearest ancestor that is tested, or NULL. */
static kp_timed_node *tested_above(const kp_time_tests *times, uint32_t node) {
  while (node != KP_ROOT) {
    node = kp_node_parent(times->aligned->paths, node);
    if (times->nodes[node].test) {
      return &times->nodes[node];
    }
  }
  return NULL;
}

static void offer_as_dominant_child(kp_time_tests *times, const kp_test *test) {
  kp_timed_node *above = tested_above(times, test->change.node);
  if (above && (!above->dominant_child ||
                times->tests[above->dominant_child - 1].unexplained < test->unexplained)) {
    above->dominant_child = (uint32_t)(test - times->tests) + 1;
  }
}

/* Whether the noise of a figure could hide a growth of `limit` that matters, in the time that no
 * test beneath the item covers. */
static bool could_hide(const kp_time_tests *times, const kp_test *test, const kp_evidence *figure,
                       double limit) {
  double own = test->change.levels.base - test->tested_beneath;
  double most = expm1(figure->most) - (test->growth - test->unexplained) / test->change.levels.base;
  return most > limit && kp_is_costly(times->aligned, (kp_levels){own * most, 0});
}

/* Waiting matters only through the run's length, which is tested itself. */
static bool could_hide_a_regression(const kp_time_tests *times, const kp_test *test) {
  double limit = fmax(threshold_of(times, test->change.node), 0.05);
  return times->aligned->nodes[test->change.node].role != KP_ROLE_WAIT &&
         (could_hide(times, test, &test->clearest, limit) ||
          could_hide(times, test, &test->total, thresholds_for_the_total * limit));
}

static void judge_test(kp_time_tests *times, const delays *delay, kp_test *test) {
  uint32_t item = test->change.node;
  double threshold = threshold_of(times, item);
  double base = test->change.levels.base;
  uint8_t beneath = times->nodes[item].beneath;
  const kp_timed_node *above = tested_above(times, item);
  if (above) {
    times->tests[above->test - 1].tested_beneath += base;
  }
  if (item == KP_ROOT && times->measure == KP_MEASURE_TIME) {
    times->aligned->run_is_shorter = test->shown == KP_IMPROVED;
  }
  test->unexplained = find_unexplained(times, test);
  if (only_waits(times, delay, test)) {
    kp_pass_up(times, item, 0, test->unexplained, KP_UNCHANGED);
    return;
  }
  bool grew = kp_exceeds(fmin(test->unexplained, test->growth), base, threshold);
  /* Beside a cause that is already named, the rest must stand out from the noise by itself. */
  bool stands_out = !(beneath & 1 << KP_REGRESSED) ||
                    test->unexplained > 3 * test->total.error * test->change.levels.new;
  if (grew && stands_out && test->shown == KP_REGRESSED) {
    blame(times, test);
    return;
  }
  bool fell = kp_exceeds(-test->unexplained, base, fmin(threshold, 0.9));
  /* An allowance for the machine is too rough to pass a run that took longer. */
  bool is_open =
      (grew && (test->suspect || item == KP_ROOT)) || could_hide_a_regression(times, test);
  if (fell && test->shown == KP_IMPROVED && !(beneath & 1 << KP_IMPROVED)) {
    bool waits_less = times->aligned->nodes[item].role == KP_ROLE_WAIT &&
                      (-test->unexplained <= wait_slack * delay->saved ||
                       kp_growth(times->aligned->wall) > test->unexplained / 2);
    test->change.status = waits_less ? KP_UNCHANGED : KP_IMPROVED;
    kp_pass_up(times, item, 0, 0, KP_IMPROVED);
  } else if (is_open && !(beneath & (1 << KP_REGRESSED | 1 << KP_NOISY))) {
    kp_mark_noisy(times->aligned, &test->change, &test->clearest, test->alpha);
  }
  bool allowed =
      !grew && threshold > threshold_of(times, kp_node_parent(times->aligned->paths, item));
  if (allowed || test->change.status != KP_UNCHANGED) {
    kp_pass_up(times, item, allowed ? fmax(0, test->unexplained) : 0, 0, test->change.status);
  }
  if (grew) {
    offer_as_dominant_child(times, test);
  }
}

static int by_height(const void *left, const void *right) {
  const kp_test *a = left;
  const kp_test *b = right;
  if (a->height != b->height) {
    return a->height < b->height ? -1 : 1;
  }
  return (a->change.node > b->change.node) - (a->change.node < b->change.node);
}

static void add_test(kp_time_tests *times, uint32_t item) {
  const kp_aligned_runs *aligned = times->aligned;
  const kp_aligned_node *n = &aligned->nodes[item];
  kp_levels levels = kp_is_alone(aligned, item)
                         ? times->nodes[item].time
                         : kp_item_levels(aligned, times->measure, item, KP_PART_MAX);
  if (n->role == KP_ROLE_POLL) {
    kp_pass_up(times, item, 0, fmax(0, kp_growth(levels)), KP_UNCHANGED);
  }
  bool went = n->sides == KP_IN_BASE;
  if (n->role > KP_ROLE_WAIT || went || times->nodes[item].with_new_work ||
      isnan(kp_growth(levels))) {
    return;
  }
  if (!kp_is_costly(aligned, levels) && !kp_is_named_by_a_rule(times, item) &&
      (item != KP_ROOT || times->measure != KP_MEASURE_TIME)) {
    bool allowed = n->height == 0 && threshold_of(times, item) > aligned->index->rules->threshold;
    if (allowed && kp_growth(levels) > 0 &&
        threshold_of(times, item) > threshold_of(times, kp_node_parent(aligned->paths, item))) {
      kp_pass_up(times, item, fmin(kp_growth(levels), levels.base * threshold_of(times, item)), 0,
                 KP_UNCHANGED);
    }
    return;
  }
  kp_test *test = &times->tests[times->test_count++];
  test->change = kp_change_of(aligned, item, times->measure, KP_UNCHANGED, levels);
  for (uint32_t node = item; node != KP_NONE; node = aligned->nodes[node].next) {
    if (aligned->nodes[node].height > test->height) {
      test->height = aligned->nodes[node].height;
    }
  }
}

static void prepare(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  for (uint32_t node = 0; node < aligned->count; node++) {
    times->nodes[node].time = kp_node_levels(aligned, times->measure, node, KP_PART_MAX);
    times->nodes[node].own = kp_node_levels(aligned, times->measure, node, KP_PART_OWN);
  }
  for (uint32_t node = aligned->count; times->measure == KP_MEASURE_TIME && node-- > 1;) {
    kp_timed_node *t = &times->nodes[node];
    if (aligned->nodes[node].role == KP_ROLE_WAIT || aligned->nodes[node].role == KP_ROLE_POLL) {
      t->waiting = t->time.new;
    }
    times->nodes[kp_node_parent(aligned->paths, node)].waiting += t->waiting;
  }
  kp_account_moves(times);
  for (uint32_t node = 0; node < aligned->count; node++) {
    if (aligned->nodes[node].leader == node) {
      add_test(times, node);
    }
  }
  qsort(times->tests, times->test_count, sizeof *times->tests, by_height);
  for (size_t i = 0; i < times->test_count; i++) {
    times->nodes[times->tests[i].change.node].test = (uint32_t)i + 1;
  }
}

static void judge_measure(kp_time_tests *times) {
  prepare(times);
  kp_gather_evidence(times);
  kp_judge_new_work(times);
  delays delay = find_delays(times);
  for (size_t i = 0; i < times->test_count; i++) {
    judge_test(times, &delay, &times->tests[i]);
  }
  for (size_t i = 0; i < times->test_count; i++) {
    if (times->tests[i].change.status != KP_STATUS_COUNT) {
      kp_report_change(times->aligned, times->tests[i].change);
    }
  }
}

void kp_judge_times(kp_aligned_runs *aligned) {
  static const kp_measure order[] = {KP_MEASURE_GPU, KP_MEASURE_TIME};
  bool *gpu_causes = kp_xcalloc(aligned->count, sizeof *gpu_causes);
  double gpu_loss = 0;
  for (size_t i = 0; i < 2; i++) {
    if (!aligned->known[order[i]]) {
      continue;
    }
    kp_time_tests times = {aligned,
                           order[i],
                           .nodes = kp_xcalloc(aligned->count, sizeof *times.nodes),
                           .tests = kp_xcalloc(aligned->count, sizeof *times.tests),
                           .new_work_series = kp_xcalloc(aligned->runs, sizeof(double)),
                           .gpu_causes = gpu_causes,
                           .gpu_loss = gpu_loss};
    judge_measure(&times);
    gpu_loss = times.gpu_loss;
    free(times.nodes);
    free(times.tests);
    free(times.new_work_series);
  }
  free(gpu_causes);
}
