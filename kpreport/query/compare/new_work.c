/* Tells new work from old work under a new name. What no move accounts for is pooled: the nodes
 * that appeared, against those that went and the neighbours that gave up time. */
#include <math.h>
#include <stdlib.h>

#include "kpreport/query/compare/trial.h"

/* What the losers of an item gave up is shared among its gainers, and cancels where they meet. */
static void account_item(kp_trial *trial, uint32_t item) {
  const kp_study_node *nodes = trial->study->nodes;
  double gain = 0;
  double loss = 0;
  for (uint32_t node = item; node != KP_NONE; node = nodes[node].next) {
    gain += fmax(0, kp_growth(trial->nodes[node].own));
    loss += fmax(0, -kp_growth(trial->nodes[node].own));
  }
  for (uint32_t node = item; gain > 0 && node != KP_NONE; node = nodes[node].next) {
    double growth = kp_growth(trial->nodes[node].own);
    trial->nodes[node].moved += growth > 0 ? growth * loss / gain : growth;
  }
}

static bool is_arrival(const kp_trial *trial, uint32_t node) {
  return trial->nodes[node].pooled && trial->study->nodes[node].sides == KP_IN_NEW;
}

/* New waiting is left out: it is judged as all waiting is. */
static double pool_one_sided(kp_trial *trial) {
  const kp_study *study = trial->study;
  double gain = 0;
  for (uint32_t node = 1; node < study->count; node++) {
    const kp_study_node *n = &study->nodes[node];
    bool is_gpu = trial->measure == KP_MEASURE_GPU;
    trial->nodes[node].pooled = kp_is_alone(study, node) &&
                                ((n->sides == KP_IN_NEW && (n->role == KP_ROLE_WORK ||
                                                            (is_gpu && n->role <= KP_ROLE_POLL))) ||
                                 (n->sides == KP_IN_BASE && n->role <= KP_ROLE_POLL));
    gain += is_arrival(trial, node) ? trial->nodes[node].own.new : 0;
  }
  return gain;
}

static void add_to_series(kp_trial *trial, uint32_t node) {
  for (size_t run = 0; run < trial->study->runs; run++) {
    trial->pool_series[run] +=
        kp_node_figures(trial->study, trial->measure, node, run).parts[KP_PART_OWN];
  }
}

/* A donor is the node that new work appeared in, or its child, whose own time fell. A new region
 * is taken to enclose its parent's own code, whether or not noise lets that fall show. */
static void add_donors(kp_trial *trial) {
  enum { HOSTS_WORK = 1, HOSTS_REGION = 2 };
  const kp_study *study = trial->study;
  for (uint32_t node = 1; node < study->count; node++) {
    if (is_arrival(trial, node) && kp_is_costly(study, trial->nodes[node].own)) {
      bool region = kp_node_kind(study->paths, node) == KP_KIND_REGION;
      trial->nodes[study->nodes[node].anchor].beneath |= region ? HOSTS_REGION : HOSTS_WORK;
    }
  }
  for (uint32_t node = 0; node < study->count; node++) {
    const kp_study_node *n = &study->nodes[node];
    kp_trial_node *t = &trial->nodes[node];
    bool near = t->beneath || trial->nodes[n->anchor].beneath;
    bool fell =
        kp_exceeds(-kp_growth(t->own), t->own.base, study->comparison->atlas.rules->threshold);
    if (n->sides == KP_IN_BOTH && n->role == KP_ROLE_WORK && kp_is_alone(study, node) &&
        ((near && fell) || t->beneath & HOSTS_REGION)) {
      add_to_series(trial, node);
      t->moved += fmin(0, kp_growth(t->own));
    }
  }
  for (uint32_t node = 0; node < study->count; node++) {
    trial->nodes[node].beneath = 0;
  }
}

static double pool_excess(const kp_trial *trial) {
  return fmax(0, kp_growth(trial->pool.change.levels));
}

static void account_pool(kp_trial *trial) {
  const kp_study *study = trial->study;
  double gain = pool_one_sided(trial);
  if (gain > 0) {
    add_donors(trial);
    for (uint32_t node = 1; node < study->count; node++) {
      if (trial->nodes[node].pooled) {
        add_to_series(trial, node);
      }
    }
  }
  for (size_t run = 0; run < study->runs; run++) {
    study->scratch[run] = trial->pool_series[run];
  }
  trial->pool.change.levels = kp_series_levels(study, study->scratch);
  for (uint32_t node = 1; gain > 0 && node < study->count; node++) {
    kp_trial_node *t = &trial->nodes[node];
    if (t->pooled) {
      t->moved += t->own.new *fmax(0, 1 - pool_excess(trial) / gain) - t->own.base;
    }
  }
}

void kp_account_moves(kp_trial *trial) {
  const kp_study *study = trial->study;
  account_pool(trial);
  for (uint32_t node = 1; node < study->count; node++) {
    if (study->nodes[node].leader == node && !kp_is_alone(study, node)) {
      account_item(trial, node);
    }
  }
  for (uint32_t node = study->count; node-- > 1;) {
    kp_trial_node *t = &trial->nodes[node];
    bool ignored = study->nodes[node].role == KP_ROLE_IGNORED;
    trial->nodes[kp_node_parent(study->paths, node)].moved +=
        ignored ? fmax(0, kp_growth(t->time)) : t->moved;
  }
}

/* The pooled node of one side with the most own time, if that is costly. */
static uint32_t costliest(const kp_trial *trial, uint8_t side, size_t *costly) {
  uint32_t best = KP_NONE;
  double most = 0;
  *costly = 0;
  for (uint32_t node = 1; node < trial->study->count; node++) {
    const kp_trial_node *t = &trial->nodes[node];
    if (t->pooled && trial->study->nodes[node].sides == side &&
        kp_is_costly(trial->study, t->own)) {
      ++*costly;
      best = fabs(kp_growth(t->own)) > most ? node : best;
      most = fmax(most, fabs(kp_growth(t->own)));
    }
  }
  return best;
}

static void report_arrival(kp_trial *trial, uint32_t node, uint32_t predecessor, bool certain) {
  kp_study *study = trial->study;
  const kp_trial_node *t = &trial->nodes[node];
  kp_change change = kp_change_of(study, node, trial->measure, KP_REGRESSED, t->time);
  if (predecessor != KP_NONE) {
    change.counterpart = predecessor;
    change.levels.base = trial->nodes[predecessor].time.base;
  }
  if (certain) {
    double loss = fmin(t->own.new, pool_excess(trial));
    change.rank = kp_lone_rank(study, trial->measure, node);
    kp_pass_up(trial, node, loss, 0, KP_REGRESSED);
    trial->gpu_causes[node] |= trial->measure == KP_MEASURE_GPU;
    trial->gpu_loss += trial->measure == KP_MEASURE_GPU ? loss : 0;
  } else {
    kp_mark_noisy(study, &change, &trial->pool.views[KP_VIEW_LEVEL],
                  kp_test_alpha(trial, &trial->pool, KP_VIEW_LEVEL));
  }
  kp_study_report(study, change);
}

void kp_judge_pool(kp_trial *trial) {
  const kp_study *study = trial->study;
  size_t arrivals = 0;
  size_t departures = 0;
  uint32_t largest = costliest(trial, KP_IN_NEW, &arrivals);
  uint32_t departed = costliest(trial, KP_IN_BASE, &departures);
  kp_levels pool = trial->pool.change.levels;
  if (largest == KP_NONE) {
    return;
  }
  double threshold = study->policies[largest].threshold[trial->measure];
  bool replaces = arrivals == 1 && departures == 1 &&
                  trial->nodes[departed].time.base < trial->nodes[largest].time.new;
  if (!kp_exceeds(pool_excess(trial), pool.base, threshold) ||
      (!replaces && !kp_is_costly(study, (kp_levels){0, pool_excess(trial)}))) {
    return;
  }
  bool certain = kp_is_significant(trial, &trial->pool, threshold, 1);
  for (uint32_t node = 1; node < study->count; node++) {
    /* Where most of the pool is old work, its smaller nodes may well be that. */
    bool named = node == largest ||
                 (is_arrival(trial, node) && kp_is_costly(study, trial->nodes[node].own) &&
                  trial->nodes[node].own.new > pool.base);
    if (named && !trial->gpu_causes[node]) {
      report_arrival(trial, node, replaces ? departed : KP_NONE, certain);
    }
  }
}
