/* Every path that any of several runs has, after renames, and what the rules say of each. A memory
 * space is a leaf beneath the root. The paths are the nodes of a profile without figures. */
#ifndef KP_CATALOG_H
#define KP_CATALOG_H

#include "formats/profile.h"
#include "kpreport/compare/rules.h"

#define KP_KIND_SPACE KP_KIND_ROOT

typedef struct {
  double threshold[KP_MEASURE_COUNT];
  double budget[KP_MEASURE_COUNT]; /* NAN for none */
  bool ignored;
} kp_policy;

typedef struct {
  const kp_rules *rules; /* borrowed */
  kp_profile *paths;
  kp_policy *policies; /* by node, once the rules are applied */
  bool *rule_matched;  /* by path rule, likewise */
  uint32_t *slots;     /* scratch for taking samples, by node: zeros between uses */
  uint32_t slot_count;
} kp_catalog;

/* Each is false when out of memory. Free the catalog either way. */
bool kp_catalog_open(kp_catalog *catalog, const kp_rules *rules);
bool kp_catalog_apply_rules(kp_catalog *catalog); /* once, after the last run */
void kp_catalog_free(kp_catalog *catalog);

static inline uint32_t kp_catalog_count(const kp_catalog *catalog) {
  return kp_row_count(catalog->paths, KP_TABLE_NODES);
}

/* The members "path", "kind" and "metric" of a JSON object. */
void kp_catalog_json(kp_json *json, const kp_catalog *catalog, uint32_t node, kp_measure measure);

#endif
