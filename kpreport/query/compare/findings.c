/* Turns the changes that were found into findings that a team would act on: what a shorter run paid
 * for does not fail, rows with one cause are one finding, and the costliest comes first. */
#include <math.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

/* Added calls need not be quite like the old ones. */
static const double most_growth_of_a_call = 1.3;

typedef struct {
  const kp_aligned_runs *aligned;
  double *ceilings; /* by node: the least weight of a regression at or beneath it */
} ordering;

static double cost_of(const kp_change *change) {
  return change->info->unit == KP_UNIT_NS ? fmax(0, fabs(kp_growth(change->levels))) : 0;
}

static double weight_of(const ordering *order, const kp_change *change) {
  return change->status == KP_REGRESSED ? order->ceilings[change->node] : cost_of(change);
}

static int by_importance(const void *left, const void *right, void *context) {
  const ordering *order = context;
  const kp_change *a = left;
  const kp_change *b = right;
  KP_ORDER_BY(a->status, b->status)
  KP_ORDER_BY(weight_of(order, b), weight_of(order, a))
  KP_ORDER_BY(order->aligned->nodes[a->node].height, order->aligned->nodes[b->node].height)
  KP_ORDER_BY(a->node, b->node)
  return (int)a->measure - (int)b->measure;
}

static void sort_changes(kp_aligned_runs *aligned) {
  kp_comparison *c = aligned->comparison;
  ordering order = {aligned, kp_xcalloc(aligned->count, sizeof(double))};
  for (uint32_t node = 0; node < aligned->count; node++) {
    order.ceilings[node] = NAN;
  }
  for (const kp_change *change = c->changes; change != c->changes + c->change_count; change++) {
    if (change->status == KP_REGRESSED) {
      order.ceilings[change->node] = fmax(order.ceilings[change->node], cost_of(change));
    }
  }
  for (uint32_t node = aligned->count; node-- > 1;) {
    double *above = &order.ceilings[kp_node_parent(aligned->paths, node)];
    *above = fmin(*above, order.ceilings[node]);
  }
  if (c->changes) {
    qsort_r(c->changes, c->change_count, sizeof *c->changes, by_importance, &order);
  }
  free(order.ceilings);
}

static bool has_more_calls(const kp_aligned_runs *aligned, uint32_t node, kp_levels *calls) {
  *calls = kp_item_levels(aligned, KP_MEASURE_CALLS, node, KP_PART_MAX);
  return calls->base > 0 &&
         kp_exceeds(kp_growth(*calls), calls->base, aligned->index->rules->threshold);
}

/* Whether the change is more work or more waiting, rather than the same work done more slowly. */
static bool is_added_work(const kp_aligned_runs *aligned, const kp_change *change) {
  const kp_aligned_node *node = &aligned->nodes[change->node];
  kp_levels calls;
  if (change->measure > KP_MEASURE_GPU) {
    return change->measure < KP_MEASURE_PEAK;
  }
  if (node->sides == KP_IN_NEW || node->role == KP_ROLE_WAIT) {
    return true;
  }
  return has_more_calls(aligned, change->node, &calls) &&
         change->levels.new / calls.new <= most_growth_of_a_call * change->levels.base / calls.base;
}

/* A load balancer or a better preconditioner adds work in order to save more. If noise could
 * explain the shorter run, it is not known whether it did. */
static void excuse_what_paid_off(kp_aligned_runs *aligned) {
  kp_comparison *c = aligned->comparison;
  double threshold = fmin(0.1, kp_threshold(aligned, KP_MEASURE_TIME, KP_ROOT));
  if (!kp_exceeds(-kp_growth(c->wall), c->wall.base, threshold)) {
    return;
  }
  for (size_t i = 0; i < c->change_count; i++) {
    kp_change *change = &c->changes[i];
    if (change->status > KP_NOISY || change->by_rule || !is_added_work(aligned, change)) {
      continue;
    }
    if (aligned->run_is_shorter) {
      change->status = KP_NOTED;
      change->excuse = KP_PAID_FOR;
    } else if (change->status == KP_REGRESSED) {
      change->status = KP_NOISY;
      change->runs_needed = (unsigned)aligned->base_runs + 2;
    }
  }
}

/* What regressions with one cause have in common. */
typedef struct {
  uint32_t place;
  long call_factor; /* in percent; 0 if the calls did not grow, and -1 for new work */
  kp_change *change;
} cause;

static uint32_t top_region_of(const kp_profile *paths, uint32_t node) {
  uint32_t top = kp_node_parent(paths, node);
  while (kp_node_parent(paths, top) != KP_ROOT) {
    top = kp_node_parent(paths, top);
  }
  return top;
}

/* All new work in one old region is one cause. So are the nodes of a loop that turns more often. */
static cause cause_of(const kp_aligned_runs *aligned, kp_change *change) {
  const kp_aligned_node *node = &aligned->nodes[change->node];
  kp_levels calls;
  if (node->role != KP_ROLE_SPACE && node->sides == KP_IN_NEW && change->counterpart == KP_NONE) {
    return (cause){node->anchor, -1, change};
  }
  if (has_more_calls(aligned, change->node, &calls)) {
    return (cause){top_region_of(aligned->paths, change->node),
                   lround(100 * calls.new / calls.base), change};
  }
  return (cause){change->node, 0, change};
}

static int by_cause(const void *left, const void *right) {
  const cause *a = left;
  const cause *b = right;
  KP_ORDER_BY(a->place, b->place)
  return (a->call_factor > b->call_factor) - (a->call_factor < b->call_factor);
}

/* Factors count as equal within 3%, since the calls before a loop are in them too. */
static bool is_same_cause(const cause *a, const cause *b) {
  return a->place == b->place && labs(b->call_factor - a->call_factor) * 33 <= labs(a->call_factor);
}

/* Of the sorted regressions with one cause, the first stands for the others. */
static void join_related(kp_aligned_runs *aligned) {
  kp_comparison *c = aligned->comparison;
  cause *causes = kp_xcalloc(c->change_count, sizeof *causes);
  size_t count = 0;
  for (; count < c->change_count && c->changes[count].status == KP_REGRESSED; count++) {
    causes[count] = cause_of(aligned, &c->changes[count]);
  }
  qsort(causes, count, sizeof *causes, by_cause);
  for (size_t first = 0, end = 0; first < count; first = end) {
    kp_change *finding = causes[first].change;
    for (; end < count && is_same_cause(&causes[first], &causes[end]); end++) {
      if (causes[end].change < finding) {
        finding = causes[end].change;
      }
    }
    for (size_t i = first; i < end; i++) {
      kp_change *change = causes[i].change;
      if (change != finding && !change->by_rule) {
        change->status = KP_NOTED;
        change->excuse = KP_PART_OF_A_FINDING;
        change->counterpart = finding->node;
        finding->related++;
      }
    }
  }
  free(causes);
}

void kp_make_findings(kp_aligned_runs *aligned) {
  kp_comparison *c = aligned->comparison;
  excuse_what_paid_off(aligned);
  sort_changes(aligned);
  join_related(aligned);
  sort_changes(aligned);
  for (size_t i = 0; i < c->change_count; i++) {
    c->status_counts[c->changes[i].status]++;
  }
}
