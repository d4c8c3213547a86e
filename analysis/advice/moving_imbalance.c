/* moving-imbalance: totals are even, but the slow rank changes from step to step. */
#include <string.h>

#include "analysis/advice/rules.h"

enum { STEPS = 4 };

typedef struct {
  double waiting; /* on the average rank, beyond the quickest call on each path */
  double calls;
  uint32_t longest; /* the node in which ranks spend most */
} mpi_waits;

static mpi_waits find_waits(const kp_adviser *adviser) {
  mpi_waits waits = {.longest = KP_NONE};
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    if (kp_node_kind(adviser->profile, node) == KP_KIND_MPI && adviser->outermost[node]) {
      double calls = kp_mean_of(adviser, KP_NODE_CALLS, node);
      double time = kp_mean_of(adviser, KP_NODE_TIME, node);
      waits.calls += calls;
      waits.waiting += time - calls * (double)kp_get(adviser->profile, KP_NODE_CALL_MIN, node);
      if (waits.longest == KP_NONE || time > kp_mean_of(adviser, KP_NODE_TIME, waits.longest)) {
        waits.longest = node;
      }
    }
  }
  return waits;
}

/* What the others would wait for the node if its long calls fell on one rank at a time. Calls lie
 * above their mean by at least variance / range on average, which a few outliers hardly move. */
static double waiting_caused(const kp_adviser *adviser, uint32_t node, double mpi_calls) {
  const kp_profile *profile = adviser->profile;
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  kp_stat count = kp_get_stat(profile, KP_NODE_CALLS, node);
  double calls = kp_stat_mean(&count, adviser->ranks);
  if (!(calls >= STEPS)) {
    return 0;
  }
  double shortest = (double)kp_get(profile, KP_NODE_CALL_MIN, node);
  double longest = (double)kp_get(profile, KP_NODE_CALL_MAX, node);
  double mean = kp_stat_mean(&time, adviser->ranks) / calls;
  double all =
      kp_deviation(time.sum, kp_get_squares(profile, KP_NODE_CALL_SQUARES, node), count.sum);
  double between_ranks = kp_stat_stddev(&time, adviser->ranks) / calls;
  double variance = all * all - between_ranks * between_ranks;
  if (!(variance >= 0.015 * mean * mean && longest > shortest)) {
    return 0;
  }
  double caused = calls * fmin(adviser->ranks * variance / (longest - shortest), longest - mean);
  /* Many calls between two MPI calls average out. */
  caused *= sqrt(fmin(mpi_calls / calls, 1));
  return caused > 2 * kp_saving_of(adviser, &time) ? caused : 0;
}

/* A call's length on the host is its work only if it runs there, and holds little else. */
static bool calls_are_work(const kp_adviser *adviser, uint32_t node) {
  if (kp_node_kind(adviser->profile, node) == KP_KIND_REGION) {
    return kp_mean_of(adviser, KP_NODE_SELF, node) >= 0.9 * kp_mean_of(adviser, KP_NODE_TIME, node);
  }
  return kp_device_time(adviser, node) == 0 && kp_children_time(adviser, node, KP_KIND_MPI) == 0;
}

/* What the others would wait for a node that each rank runs in only some steps, if they take turns.
 * The waits must then be about as long as its calls. */
static double waiting_for_turns(const kp_adviser *adviser, uint32_t node, uint32_t wait) {
  kp_stat time = kp_get_stat(adviser->profile, KP_NODE_TIME, node);
  double steps = kp_mean_of(adviser, KP_NODE_CALLS, wait);
  double calls = kp_mean_of(adviser, KP_NODE_CALLS, node);
  double each = kp_stat_mean(&time, adviser->ranks) / calls;
  double caused = each * (fmin(calls * adviser->ranks, steps) - calls);
  bool fits = calls * adviser->ranks >= STEPS && calls <= 0.75 * steps &&
              each <= 1.25 * (double)kp_get(adviser->profile, KP_NODE_CALL_MAX, wait) &&
              each >= 0.75 * kp_mean_of(adviser, KP_NODE_TIME, wait) / steps;
  return fits && caused > 2 * kp_saving_of(adviser, &time) ? caused : 0;
}

static double cost_of_imbalance(const kp_findings *findings) {
  double cost = 0;
  for (size_t i = 0; i < findings->count; i++) {
    if (strstr(findings->items[i].code, "imbalance")) {
      cost += findings->items[i].cost_ns;
    }
  }
  return cost;
}

typedef struct {
  uint32_t node;
  double cost;
  bool takes_turns;
} candidate;

static void report_moving(kp_adviser *adviser, candidate found, double waiting) {
  uint32_t node = found.node;
  kp_finding finding = {
      .code = "moving-imbalance",
      .node = node,
      .cost_ns = found.cost,
      .remedy = adviser->oversubscribed
                    ? "Give each rank a core of its own and, if this remains, spread each step's "
                      "work evenly."
                    : "Spread each step's work evenly over the ranks, or synchronise less often.",
  };
  kp_add_finding(
      adviser, finding,
      "%s \"%s\" has an even total on all ranks, but %s %s to %s, and ranks wait %s in MPI: the "
      "slow rank changes from step to step.",
      kp_work_noun(adviser, node), kp_mention(kp_node_label(adviser->profile, node)).text,
      found.takes_turns ? "each rank runs it in only some steps, for" : "its calls vary from",
      kp_duration((double)kp_get(adviser->profile, KP_NODE_CALL_MIN, node)).text,
      kp_duration((double)kp_get(adviser->profile, KP_NODE_CALL_MAX, node)).text,
      kp_duration(waiting).text);
}

void kp_advise_moving_imbalance(kp_adviser *adviser) {
  mpi_waits waits = find_waits(adviser);
  double waiting = waits.waiting;
  if (adviser->ranks < 2 || adviser->bad_binding_found || !kp_matters(adviser, waiting, 0.1)) {
    return;
  }
  candidate varying = {0};
  candidate in_turns = {0};
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    if (kp_can_be_cause(adviser, node) && calls_are_work(adviser, node)) {
      kp_tally_node(adviser, node, waiting_caused(adviser, node, waits.calls));
      double caused = fmin(waiting_for_turns(adviser, node, waits.longest), waiting);
      if (caused > in_turns.cost) {
        in_turns = (candidate){node, caused, true};
      }
    }
  }
  if (kp_heaviest_tallies(adviser) > 0) {
    varying =
        (candidate){adviser->tallies[0].node, fmin(adviser->tallies[0].weight, waiting), false};
  }
  /* Turns leave no trace in a node's own figures, so they are only for waiting with no other cause.
   */
  bool has_other_cause = varying.cost + cost_of_imbalance(adviser->findings) >= 0.2 * waiting;
  candidate found = has_other_cause ? varying : in_turns;
  if (kp_matters(adviser, found.cost, 0.1) && found.cost >= 0.4 * waiting) {
    report_moving(adviser, found, waiting);
  }
  adviser->waits_unexplained =
      kp_matters(adviser, waiting, 0.25) && cost_of_imbalance(adviser->findings) == 0;
}
