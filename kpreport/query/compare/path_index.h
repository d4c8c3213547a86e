/* Every path and measure that any of several runs has, after renames, and what the rules say of
 * each. The paths are the nodes of a profile without figures. A memory space is a leaf beneath the
 * root. */
#ifndef KP_PATH_INDEX_H
#define KP_PATH_INDEX_H

#include "formats/model/profile.h"
#include "kpreport/query/compare/rules.h"

#define KP_KIND_SPACE KP_KIND_ROOT

/* An index into a path index's measures. The built-in ones come first, and the metrics that the
 * runs describe follow them. Times are nanoseconds. Wall time is the root's KP_MEASURE_TIME. */
typedef enum {
  KP_MEASURE_TIME,
  KP_MEASURE_GPU,
  KP_MEASURE_CALLS,
  KP_MEASURE_ALLOCS,
  KP_MEASURE_BYTES,
  KP_MEASURE_PEAK,
  KP_BUILT_IN_MEASURES,
  KP_MAX_MEASURES = KP_BUILT_IN_MEASURES + KP_MAX_COLUMNS
} kp_measure;

typedef struct {
  const char *name;  /* in JSON and in rules */
  const char *title; /* what a sentence calls it */
  kp_unit unit;
  bool is_efficiency; /* it runs from 0 to 1, and its budget is the lowest value allowed */
} kp_measure_info;

/* Where a threshold comes from. */
typedef enum { KP_FROM_DEFAULT, KP_FROM_RULE, KP_FROM_RULE_FOR_THIS_PATH } kp_limit_source;

/* What the rules allow one measure of one node. */
typedef struct {
  double threshold;
  double budget; /* NAN for none */
  kp_limit_source source;
  bool is_exact; /* its rule names the metric, or is no looser than the default */
} kp_limit;

typedef struct {
  const kp_rules *rules; /* borrowed */
  kp_profile *paths;
  kp_measure_info measures[KP_MAX_MEASURES];
  kp_measure measure_count;
  bool by_label;     /* the runs are taken by label, as nodes at the top */
  bool needs_labels; /* a run has no call paths: unless `by_label` is set, start again with it */
  kp_limit *limits[KP_MAX_MEASURES]; /* by node, once the rules are applied */
  bool *ignored;                     /* likewise */
  bool *renamed;                     /* by rename: whether it matched a label */
  char **notes;                      /* what a reader must know to trust a result from these runs */
  size_t note_count;
} kp_path_index;

/* An index that holds only the root. Free it with kp_path_index_free. */
kp_path_index kp_path_index_new(const kp_rules *rules, bool by_label);
void kp_path_index_free(kp_path_index *index);

/* Adds a measure for each total of the nodes that `schema` describes, unless it is a detail. */
void kp_add_described_measures(kp_path_index *index, const kp_schema *schema);

/* Fills in `limits` and `ignored`; call it once, after the last run. It notes the rules that match
 * nothing. False with an error if a rule names a metric that no run has. */
bool kp_path_index_apply_rules(kp_path_index *index, kp_error *error);

/* Adds the text that printf would print to the notes. */
void kp_add_note(kp_path_index *index, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A copy of `text` that lasts as long as the index. */
const char *kp_keep_text(kp_path_index *index, const char *text);

static inline uint32_t kp_path_count(const kp_path_index *index) {
  return kp_row_count(index->paths, KP_TABLE_NODES);
}

/* The description of `measure` at `node`: the root's time is called wall time. */
const kp_measure_info *kp_measure_at(const kp_path_index *index, kp_measure measure, uint32_t node);

#endif
