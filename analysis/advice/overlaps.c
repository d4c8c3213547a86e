/* A finding on how a cost grows, beside one on that same cost. Both are worth knowing, but they
 * have one total between them. */
#include <string.h>

#include "analysis/advice/rules.h"

static const struct {
  const char *growth;
  const char *cause;
} pairs[] = {{"drift", "outside-kernels"},
             {"growing-imbalance", "imbalance"},
             {"growing-imbalance", "moving-imbalance"}};

/* The place of the costliest finding with that code, on `node` unless that is KP_NONE. */
static size_t place_of(const kp_findings *findings, const char *code, uint32_t node) {
  size_t place = 0;
  while (place < findings->count && (strcmp(findings->items[place].code, code) != 0 ||
                                     (node != KP_NONE && findings->items[place].node != node))) {
    place++;
  }
  return place;
}

static bool join_totals(kp_adviser *adviser, const char *growth_code, const char *cause_code) {
  kp_findings *findings = adviser->findings;
  size_t place = place_of(findings, growth_code, KP_NONE);
  if (place == findings->count) {
    return false;
  }
  kp_finding growth = findings->items[place];
  size_t cause = place_of(findings, cause_code, growth.node);
  if (cause == findings->count) {
    return false;
  }
  if (!findings->items[cause].may_save_more) {
    growth.cost_ns = fmin(growth.cost_ns, findings->items[cause].cost_ns);
  }
  kp_add_finding(adviser, growth,
                 "%s This saving overlaps with that of %s, and does not add to it.",
                 growth.evidence, cause_code);
  kp_remove_finding(findings, place);
  return true;
}

void kp_note_overlaps(kp_adviser *adviser) {
  const char *joined = "";
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
    if (strcmp(joined, pairs[i].growth) != 0 &&
        join_totals(adviser, pairs[i].growth, pairs[i].cause)) {
      joined = pairs[i].growth;
    }
  }
}
