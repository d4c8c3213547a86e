/* Every path that any of several runs has, after renames, and what the rules say of each. A memory
 * space is a leaf beneath the root. The paths are the nodes of a profile without figures. */
#ifndef KP_ATLAS_H
#define KP_ATLAS_H

#include "formats/model/profile.h"
#include "kpreport/query/compare/rules.h"

#define KP_KIND_SPACE KP_KIND_ROOT

typedef struct {
  double threshold[KP_MEASURE_COUNT];
  double budget[KP_MEASURE_COUNT]; /* NAN for none */
  bool ignored;
} kp_policy;

typedef struct {
  const kp_rules *rules; /* borrowed */
  kp_profile *paths;
  /* Where one run has no call paths, all are taken by label, as nodes at the top. Whoever finds
   * `saw_flat` set and `flat` not must start again. */
  bool flat;
  bool saw_flat;
  kp_policy *policies; /* by node, once the rules are applied */
  bool *matched;       /* by path rule, and then by rename */
  uint32_t *slots;     /* scratch for taking samples, by node: zeros between uses */
  uint32_t slot_count;
} kp_atlas;

/* Each is false when out of memory. Free the atlas either way. */
bool kp_atlas_open(kp_atlas *atlas, const kp_rules *rules);
bool kp_atlas_apply_rules(kp_atlas *atlas); /* once, after the last run */
void kp_atlas_free(kp_atlas *atlas);

/* Yields the places of the rules that matched nothing, one a call, then NULL. Start with *at = 0.
 */
const char *kp_next_idle_rule(const kp_atlas *atlas, size_t *at);

static inline uint32_t kp_atlas_count(const kp_atlas *atlas) {
  return kp_row_count(atlas->paths, KP_TABLE_NODES);
}

void kp_atlas_path_json(kp_json *json, const char *key, const kp_atlas *atlas, uint32_t node);

/* The members "path", "kind" and "metric" of a JSON object. */
void kp_atlas_json(kp_json *json, const kp_atlas *atlas, uint32_t node, kp_measure measure);

#endif
