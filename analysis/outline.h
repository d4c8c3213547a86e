/* The top-down and bottom-up trees as rows, ordered and cut by a threshold. An outline refers to
 * its profile's nodes by number; the caller frees it with kp_outline_free, also after a failure. */
#ifndef KP_OUTLINE_H
#define KP_OUTLINE_H

#include "formats/model/cell.h"

#define KP_DEFAULT_THRESHOLD_PCT 0.1

typedef struct {
  double threshold_pct; /* of mean wall time, for the slowest rank's host or GPU time */
  size_t depth;         /* levels to keep; 0 for all */
} kp_limits;

/* What the threshold hid. Times are summed over ranks. */
typedef struct {
  uint32_t count;
  double time_ns;
  double gpu_ns;
} kp_hidden;

/* Top-down, a row is a node. Bottom-up, a row at depth 1 is a label with its self time, and the
 * rows beneath it share that time out among its callers. Plain numbers are summed over ranks. */
typedef struct {
  kp_stat time;
  kp_stat gpu;
  double gpu_error_ns; /* 0 unless `gpu` is an estimate */
  double calls;        /* NAN if unknown */
  double kokkos_ns;
  double mpi_ns;
  double kernel_calls;
  double tool_ns; /* the part of `time` that recording it took */
  const char *label;
  uint32_t kind; /* bottom-up, KP_KIND_ROOT is the time outside every node */
  uint32_t node; /* bottom-up, the node with this label on the costliest of the row's paths */
  uint32_t depth;
  uint32_t first_child; /* children stand together, the costliest first */
  uint32_t child_count;
  uint32_t first_source; /* bottom-up: the run of `sources` whose self times the row adds up */
  uint32_t source_count;
  kp_hidden hidden; /* among its children */
} kp_outline_row;

/* The two rows of depth 0. The second has no children if no other thread did any work. */
enum { KP_OUTLINE_MAIN, KP_OUTLINE_OTHER_THREADS, KP_OUTLINE_ROOTS };

typedef struct {
  kp_outline_row *rows;
  uint32_t count;
  uint32_t capacity;
  uint32_t *sources;
  uint32_t source_count;
  uint32_t hidden_nodes; /* top-down: under the threshold, with all beneath them */
  bool cut_by_depth;
  bool device_timed;
  double floor_ns; /* the threshold */
} kp_outline;

/* Each is false when out of memory. A bottom-up row that adds up several paths of a merged profile
 * has only its mean, and is kept if its slowest rank could pass the threshold. */
bool kp_outline_top_down(kp_outline *outline, const kp_profile *profile, kp_limits limits);
bool kp_outline_bottom_up(kp_outline *outline, const kp_profile *profile, kp_limits limits);
void kp_outline_free(kp_outline *outline);

/* Hides the rows that are now known to be under the threshold. */
void kp_outline_prune(kp_outline *outline);

/* For the two builders: starts an outline with its roots; appends a row, NULL if out of memory. */
bool kp_outline_start(kp_outline *outline, const kp_profile *profile, kp_limits limits);
kp_outline_row *kp_outline_add(kp_outline *outline, const kp_profile *profile, uint32_t parent,
                               uint32_t node);

/* Counts one more hidden row. */
static inline void kp_hide(kp_hidden *hidden, double time_ns, double gpu_ns) {
  *hidden = (kp_hidden){hidden->count + 1, hidden->time_ns + time_ns, hidden->gpu_ns + gpu_ns};
}

#endif
