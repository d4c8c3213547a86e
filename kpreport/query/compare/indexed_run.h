/* What compare and history keep of one run, so that its profile can go: who it was, and its figures
 * by the nodes of a path index.  */
#ifndef KP_INDEXED_RUN_H
#define KP_INDEXED_RUN_H

#include "analysis/waits/other_bounds.h"
#include "kpreport/query/compare/call_times.h"
#include "kpreport/query/compare/path_index.h"

typedef enum {
  KP_PART_MAX,
  KP_PART_MEAN,
  KP_PART_MIN,
  KP_PART_STDDEV,
  KP_PART_OWN, /* of a time: what its children do not account for. The comparison fills it in. */
  KP_PART_COUNT
} kp_part;

/* A stat over ranks. What the run lacks is NAN, or KP_NONE for a rank. */
typedef struct {
  double parts[KP_PART_COUNT];
  uint32_t max_rank;
  uint32_t min_rank;
} kp_over_ranks;

/* Texts belong to the path index. */
typedef struct {
  const char *key;
  const char *value;
} kp_meta;

typedef struct {
  const char *source; /* its file or folder */
  const char *id;
  const char *program;
  const char *filter;
  const char *host; /* of its lowest rank */
  kp_meta *meta;    /* sorted by key */
  uint32_t meta_count;
  uint64_t started;
  uint64_t fingerprint; /* equal for two copies of one run */
  uint32_t ranks;       /* the size of the job; 0 if unknown */
  uint32_t ranks_present;
  double resident_bytes; /* the highest peak of a rank; 0 if unknown */
  kp_efficiency efficiency;
  kp_efficiency other_bounds; /* see kp_other_bounds_of */
  kp_timing timing;
  bool complete;
  unsigned recorded_kinds; /* a bit for each kind of node that it would show if there were one */

  uint32_t count;
  uint32_t *nodes;                         /* by row; row 0 is the root */
  kp_over_ranks *figures[KP_MAX_MEASURES]; /* by row; NULL for zeros */
  bool known[KP_MAX_MEASURES];
  /* Of the two times, KP_MEASURE_TIME and KP_MEASURE_GPU: by row, or NULL like the figures; and
   * the spread of the run's calls as a whole, or NAN. */
  kp_call_times *call_times[2];
  double usual_spread[2];
  kp_conditions *conditions; /* see kp_conditions_of */
} kp_indexed_run;

/* Adds the profile's paths to `index`, and returns its figures, which the caller frees with
 * kp_indexed_run_free. Nodes that a rename joins are summed part by part. `source` is what messages
 * call the run. */
kp_indexed_run kp_index_run(kp_path_index *index, const kp_profile *profile, const char *source);
void kp_indexed_run_free(kp_indexed_run *run);

/* Frees the figures, and keeps who the run was. */
void kp_indexed_run_drop_figures(kp_indexed_run *run);

/* How the machine treated a rank, or for KP_NONE the worst that any rank met. */
static inline const kp_conditions *kp_rank_conditions(const kp_indexed_run *run, uint32_t rank) {
  return &run->conditions[rank < run->ranks ? rank : run->ranks];
}

/* The conditions that a node met on `rank`. Other ranks pass their delays on to a region or a wait,
 * so it meets the worst of any. */
static inline const kp_conditions *kp_node_conditions(const kp_indexed_run *run, kp_kind kind,
                                                      uint32_t rank) {
  return kp_rank_conditions(run, kp_kind_is_kokkos(kind) ? rank : KP_NONE);
}

/* The value of a META key, or NULL if the run has no such key. */
const char *kp_run_meta(const kp_indexed_run *run, const char *key);

/* Adds `from` to `into` part by part. The ranks that the sum names are those of the larger. */
void kp_over_ranks_add(kp_over_ranks *into, const kp_over_ranks *from);

#endif
