/* Finds work that only moved, and joins the nodes that it left and reached into one item. Calls
 * give it away: some nodes lose as many as others gain. */
#include <math.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

typedef struct {
  uint64_t key[3];
  uint32_t node;
  bool one_sided;
  double calls; /* gained, or lost if negative */
  double time;  /* gained or lost, without its sign */
} shift;

/* 0 unless every new run has more calls than every base run, or fewer. */
static double calls_gained(const kp_aligned_runs *aligned, uint32_t node) {
  uint8_t sides = aligned->nodes[node].sides;
  double gain = kp_growth(kp_node_levels(aligned, KP_MEASURE_CALLS, node, KP_PART_MEAN));
  const double *sorted = aligned->scratch;
  if (sides != KP_IN_BOTH) {
    double size = aligned->known[KP_MEASURE_CALLS] && fabs(gain) > 0 ? fabs(gain) : 1;
    return sides == KP_IN_NEW ? size : -size;
  }
  /* A report rounds means, so a copy of the same count may differ in its last digits. */
  bool apart =
      kp_exceeds(sorted[aligned->base_runs] - sorted[aligned->base_runs - 1], sorted[0], 0) ||
      kp_exceeds(sorted[0] - sorted[aligned->runs - 1], sorted[0], 0);
  return aligned->known[KP_MEASURE_CALLS] && apart && !isnan(gain) ? gain : 0;
}

static double time_shifted(const kp_aligned_runs *aligned, uint32_t node) {
  double time = fabs(kp_growth(kp_node_levels(aligned, KP_MEASURE_TIME, node, KP_PART_MAX)));
  double gpu = aligned->known[KP_MEASURE_GPU]
                   ? fabs(kp_growth(kp_node_levels(aligned, KP_MEASURE_GPU, node, KP_PART_MAX)))
                   : 0;
  return fmax(0, fmax(time, gpu));
}

/* Within a key, the losers and then the gainers, each by rising time. */
static int by_key(const void *left, const void *right) {
  const shift *a = left;
  const shift *b = right;
  for (int i = 0; i < 3; i++) {
    KP_ORDER_BY(a->key[i], b->key[i])
  }
  KP_ORDER_BY(a->calls > 0, b->calls > 0)
  KP_ORDER_BY(a->time, b->time)
  return (a->node < b->node) - (a->node > b->node);
}

typedef struct {
  const shift *first;
  size_t count;
  double calls;
  double time;
  size_t one_sided;
} shift_span;

static shift_span span_of(const shift *first, size_t count) {
  shift_span p = {first, count, 0, 0, 0};
  for (size_t i = 0; i < count; i++) {
    p.calls += fabs(first[i].calls);
    p.time += first[i].time;
    p.one_sided += first[i].one_sided;
  }
  return p;
}

/* The largest gainer leads, and the largest loser comes next. */
static void join(kp_aligned_runs *aligned, shift_span losers, shift_span gainers) {
  uint32_t leader = gainers.first[gainers.count - 1].node;
  for (size_t i = 0; i + 1 < gainers.count + losers.count; i++) {
    uint32_t node =
        i + 1 < gainers.count ? gainers.first[i].node : losers.first[i + 1 - gainers.count].node;
    aligned->nodes[node].leader = leader;
    aligned->nodes[node].next = aligned->nodes[leader].next;
    aligned->nodes[leader].next = node;
  }
}

static void join_if_balanced(kp_aligned_runs *aligned, shift_span losers, shift_span gainers) {
  if (fabs(losers.calls - gainers.calls) <= 1e-9 * gainers.calls) {
    join(aligned, losers, gainers);
  }
}

/* A few calls lost elsewhere must not excuse many gained here. */
static void join_if_covered(kp_aligned_runs *aligned, shift_span losers, shift_span gainers) {
  if (losers.calls >= gainers.calls / 2 || gainers.one_sided == gainers.count) {
    join(aligned, losers, gainers);
  }
}

static bool are_alike(const kp_aligned_runs *aligned, shift_span losers, shift_span gainers) {
  double threshold = fmax(0.1, aligned->index->rules->threshold);
  return losers.one_sided + gainers.one_sided > 0 &&
         fmax(losers.time, gainers.time) <= fmin(losers.time, gainers.time) * (1 + threshold);
}

/* Pairing like with like among as many losers as gainers would leave over the fastest of one and
 * the slowest of the other, and make a regression of noise. So they are paired only where their
 * sums differ. */
static void join_if_alike(kp_aligned_runs *aligned, shift_span losers, shift_span gainers) {
  if (losers.count == gainers.count && are_alike(aligned, losers, gainers)) {
    join(aligned, losers, gainers);
    return;
  }
  for (size_t l = 0, g = 0; l < losers.count && g < gainers.count;) {
    shift_span loser = span_of(losers.first + l, 1);
    shift_span gainer = span_of(gainers.first + g, 1);
    bool alike = are_alike(aligned, loser, gainer);
    if (alike) {
      join(aligned, loser, gainer);
    }
    l += alike || loser.time < gainer.time;
    g += alike || loser.time >= gainer.time;
  }
}

typedef enum { SAME_CALLER, SAME_LABEL, RENAMED, RENAMED_TO_KNOWN, PASS_COUNT } pass;

static void (*const join_in_pass[PASS_COUNT])(kp_aligned_runs *, shift_span, shift_span) = {
    join_if_balanced, join_if_covered, join_if_alike, join_if_alike};

static void set_key(const kp_aligned_runs *aligned, shift *s, pass which) {
  kp_key key = kp_row_key(aligned->paths, KP_TABLE_NODES, s->node);
  if (which <= SAME_LABEL) {
    s->key[0] = key.label;
    s->key[1] = key.tag;
    s->key[2] =
        which == SAME_CALLER ? kp_row_key(aligned->paths, KP_TABLE_NODES, key.node).label : 0;
  } else {
    s->key[0] = which == RENAMED && !s->one_sided ? (uint64_t)s->node << 32
                                                  : aligned->nodes[s->node].anchor;
    s->key[1] = kp_kind_is_kernel(key.tag) ? KP_KIND_FOR : key.tag;
    s->key[2] = (uint64_t)fmin(round(fabs(s->calls) * 1024), 1e19);
  }
}

static bool same_key(const shift *a, const shift *b) {
  return a->key[0] == b->key[0] && a->key[1] == b->key[1] && a->key[2] == b->key[2];
}

/* Returns how many shifts are still unexplained, having moved them to the front. */
static size_t run_pass(kp_aligned_runs *aligned, shift *shifts, size_t count, pass which) {
  for (size_t i = 0; i < count; i++) {
    set_key(aligned, &shifts[i], which);
  }
  qsort(shifts, count, sizeof *shifts, by_key);
  for (size_t first = 0, end = 0; first < count; first = end) {
    size_t losers = 0;
    for (; end < count && same_key(&shifts[first], &shifts[end]); end++) {
      losers += shifts[end].calls < 0;
    }
    if (losers > 0 && first + losers < end) {
      join_in_pass[which](aligned, span_of(shifts + first, losers),
                          span_of(shifts + first + losers, end - first - losers));
    }
  }
  size_t left = 0;
  for (size_t i = 0; i < count; i++) {
    if (kp_is_alone(aligned, shifts[i].node)) {
      shifts[left++] = shifts[i];
    }
  }
  return left;
}

/* A kernel that went may have been fused into one beside it, which has as many calls and gained a
 * good part of its time. */
static void join_fused(kp_aligned_runs *aligned, const shift *gone) {
  shift best = {.node = KP_NONE, .time = gone->time / 4};
  for (uint32_t node = 1; node < aligned->count; node++) {
    if (kp_node_parent(aligned->paths, node) != kp_node_parent(aligned->paths, gone->node) ||
        aligned->nodes[node].sides != KP_IN_BOTH || aligned->nodes[node].role != KP_ROLE_WORK ||
        !kp_kind_is_kernel(kp_node_kind(aligned->paths, node)) || !kp_is_alone(aligned, node)) {
      continue;
    }
    double calls = kp_node_levels(aligned, KP_MEASURE_CALLS, node, KP_PART_MEAN).base;
    double gain = fmax(kp_growth(kp_node_levels(aligned, KP_MEASURE_TIME, node, KP_PART_MAX)),
                       kp_growth(kp_node_levels(aligned, KP_MEASURE_GPU, node, KP_PART_MAX)));
    if (fabs(calls + gone->calls) <= 1e-9 * calls && gain > best.time) {
      best = (shift){.node = node, .time = gain};
    }
  }
  if (best.node != KP_NONE) {
    join(aligned, span_of(gone, 1), span_of(&best, 1));
  }
}

void kp_find_moves(kp_aligned_runs *aligned) {
  shift *shifts = kp_xcalloc(aligned->count, sizeof *shifts);
  size_t count = 0;
  for (uint32_t node = 1; node < aligned->count; node++) {
    const kp_aligned_node *n = &aligned->nodes[node];
    double calls = n->sides && n->role <= KP_ROLE_PART ? calls_gained(aligned, node) : 0;
    if (calls != 0) {
      shifts[count++] =
          (shift){{0}, node, n->sides != KP_IN_BOTH, calls, time_shifted(aligned, node)};
    }
  }
  for (pass which = 0; which < PASS_COUNT; which++) {
    count = run_pass(aligned, shifts, count, which);
  }
  for (const shift *left = shifts; left < shifts + count; left++) {
    bool is_costly_kernel = kp_kind_is_kernel(kp_node_kind(aligned->paths, left->node)) &&
                            kp_is_costly(aligned, (kp_levels){left->time, 0});
    if (left->one_sided && left->calls < 0 && is_costly_kernel) {
      join_fused(aligned, left);
    }
  }
  free(shifts);
}
