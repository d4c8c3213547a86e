/* What no move accounts for is summed as the new work: the nodes that appeared, against those that
 * went and the neighbours that gave up time. */
#include "kpreport/query/compare/new_work.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/slow_rank.h"

/* What the losers of an item gave up is shared among its gainers, and cancels where they meet. */
static void account_item(kp_time_tests *times, uint32_t item) {
  const kp_aligned_node *nodes = times->aligned->nodes;
  double gain = 0;
  double loss = 0;
  for (uint32_t node = item; node != KP_NONE; node = nodes[node].next) {
    gain += fmax(0, kp_growth(times->nodes[node].own));
    loss += fmax(0, -kp_growth(times->nodes[node].own));
  }
  for (uint32_t node = item; gain > 0 && node != KP_NONE; node = nodes[node].next) {
    double growth = kp_growth(times->nodes[node].own);
    times->nodes[node].moved += growth > 0 ? growth * loss / gain : growth;
  }
}

static bool has_appeared(const kp_time_tests *times, uint32_t node) {
  return times->nodes[node].with_new_work && times->aligned->nodes[node].sides == KP_IN_NEW;
}

/* New waiting is left out: it is judged as all waiting is. */
static double mark_one_sided(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  double gain = 0;
  for (uint32_t node = 1; node < aligned->count; node++) {
    const kp_aligned_node *n = &aligned->nodes[node];
    bool is_gpu = times->measure == KP_MEASURE_GPU;
    times->nodes[node].with_new_work =
        kp_is_alone(aligned, node) && !kp_is_named_by_a_rule(times, node) &&
        ((n->sides == KP_IN_NEW &&
          (n->role == KP_ROLE_WORK || (is_gpu && n->role <= KP_ROLE_POLL))) ||
         (n->sides == KP_IN_BASE && n->role <= KP_ROLE_POLL));
    gain += has_appeared(times, node) ? times->nodes[node].own.new : 0;
  }
  return gain;
}

static void add_to_series(kp_time_tests *times, uint32_t node) {
  for (size_t run = 0; run < times->aligned->runs; run++) {
    times->new_work_series[run] +=
        kp_node_figures(times->aligned, times->measure, node, run).parts[KP_PART_OWN];
  }
}

/* A neighbour is the node that new work appeared in, or a child of it; it counts if its own time
 * fell. A new region is taken to enclose its parent's own code, whether or not noise lets that fall
 * show. */
static void add_faster_neighbours(kp_time_tests *times) {
  enum { HOSTS_WORK = 1, HOSTS_REGION = 2 };
  const kp_aligned_runs *aligned = times->aligned;
  uint8_t *hosts = kp_xcalloc(aligned->count, sizeof *hosts);
  for (uint32_t node = 1; node < aligned->count; node++) {
    if (has_appeared(times, node) && kp_is_costly(aligned, times->nodes[node].own)) {
      bool region = kp_node_kind(aligned->paths, node) == KP_KIND_REGION;
      hosts[aligned->nodes[node].anchor] |= region ? HOSTS_REGION : HOSTS_WORK;
    }
  }
  for (uint32_t node = 0; node < aligned->count; node++) {
    const kp_aligned_node *n = &aligned->nodes[node];
    kp_timed_node *t = &times->nodes[node];
    bool near = hosts[node] || hosts[n->anchor];
    bool fell = kp_exceeds(-kp_growth(t->own), t->own.base, aligned->index->rules->threshold);
    if (n->sides == KP_IN_BOTH && n->role == KP_ROLE_WORK && kp_is_alone(aligned, node) &&
        ((near && fell) || hosts[node] & HOSTS_REGION)) {
      add_to_series(times, node);
      t->moved += fmin(0, kp_growth(t->own));
    }
  }
  free(hosts);
}

static double new_work_growth(const kp_time_tests *times) {
  return fmax(0, kp_growth(times->new_work.change.levels));
}

/* The node of the new work on one side with the most own time, if that is costly. */
static uint32_t costliest(const kp_time_tests *times, uint8_t side, size_t *costly) {
  uint32_t best = KP_NONE;
  double most = 0;
  *costly = 0;
  for (uint32_t node = 1; node < times->aligned->count; node++) {
    const kp_timed_node *t = &times->nodes[node];
    if (t->with_new_work && times->aligned->nodes[node].sides == side &&
        kp_is_costly(times->aligned, t->own)) {
      ++*costly;
      best = fabs(kp_growth(t->own)) > most ? node : best;
      most = fmax(most, fabs(kp_growth(t->own)));
    }
  }
  return best;
}

static void account_new_work(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  double gain = mark_one_sided(times);
  if (gain > 0) {
    add_faster_neighbours(times);
    for (uint32_t node = 1; node < aligned->count; node++) {
      if (times->nodes[node].with_new_work) {
        add_to_series(times, node);
      }
    }
  }
  for (size_t run = 0; run < aligned->runs; run++) {
    aligned->scratch[run] = times->new_work_series[run];
  }
  size_t costly = 0;
  times->new_work.change.levels = kp_series_levels(aligned, aligned->scratch);
  times->new_work.change.node = costliest(times, KP_IN_NEW, &costly);
  for (uint32_t node = 1; gain > 0 && node < aligned->count; node++) {
    kp_timed_node *t = &times->nodes[node];
    if (t->with_new_work) {
      t->moved += t->own.new *fmax(0, 1 - new_work_growth(times) / gain) - t->own.base;
    }
  }
}

void kp_account_moves(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  account_new_work(times);
  for (uint32_t node = 1; node < aligned->count; node++) {
    if (aligned->nodes[node].leader == node && !kp_is_alone(aligned, node)) {
      account_item(times, node);
    }
  }
  for (uint32_t node = aligned->count; node-- > 1;) {
    kp_timed_node *t = &times->nodes[node];
    bool ignored = aligned->nodes[node].role == KP_ROLE_IGNORED;
    times->nodes[kp_node_parent(aligned->paths, node)].moved +=
        ignored ? fmax(0, kp_growth(t->time)) : t->moved;
  }
}

static void report_new_node(kp_time_tests *times, uint32_t node, uint32_t predecessor,
                            bool certain) {
  kp_aligned_runs *aligned = times->aligned;
  const kp_timed_node *t = &times->nodes[node];
  kp_change change = kp_change_of(aligned, node, times->measure, KP_REGRESSED, t->time);
  if (predecessor != KP_NONE) {
    change.counterpart = predecessor;
    change.levels.base = times->nodes[predecessor].time.base;
  }
  if (certain) {
    double loss = fmin(t->own.new, new_work_growth(times));
    change.rank = kp_lone_rank(aligned, times->measure, node);
    kp_pass_up(times, node, loss, 0, KP_REGRESSED);
    times->gpu_causes[node] |= times->measure == KP_MEASURE_GPU;
    times->gpu_loss += times->measure == KP_MEASURE_GPU ? loss : 0;
  } else {
    kp_mark_noisy(aligned, &change, &times->new_work.total, times->new_work.alpha);
  }
  kp_report_change(aligned, change);
}

void kp_judge_new_work(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  size_t appeared_count = 0;
  size_t removed_count = 0;
  uint32_t largest = costliest(times, KP_IN_NEW, &appeared_count);
  uint32_t removed = costliest(times, KP_IN_BASE, &removed_count);
  kp_levels sum = times->new_work.change.levels;
  if (largest == KP_NONE) {
    return;
  }
  double threshold = kp_threshold(aligned, times->measure, largest);
  bool replaces = appeared_count == 1 && removed_count == 1 &&
                  times->nodes[removed].time.base < times->nodes[largest].time.new;
  if (!kp_exceeds(new_work_growth(times), sum.base, threshold) ||
      (!replaces && !kp_is_costly(aligned, (kp_levels){0, new_work_growth(times)}))) {
    return;
  }
  bool certain = times->new_work.shown == KP_REGRESSED;
  for (uint32_t node = 1; node < aligned->count; node++) {
    /* Where most of the sum is old work, its smaller nodes may well be that. */
    bool named = node == largest ||
                 (has_appeared(times, node) && kp_is_costly(aligned, times->nodes[node].own) &&
                  times->nodes[node].own.new > sum.base);
    if (named && !times->gpu_causes[node]) {
      report_new_node(times, node, replaces ? removed : KP_NONE, certain);
    }
  }
}
