/* How the reports weigh a node or a label: against the threshold, against one another, and against
 * the tool's own time. */
#ifndef KP_COST_H
#define KP_COST_H

#include <string.h>

#include "formats/model/cell.h"

/* A GPU metric; zero where the input has no such figures. */
static inline kp_stat kp_gpu_stat(const kp_profile *profile, kp_metric metric, uint32_t row) {
  return profile->unknown[metric] ? kp_stat_of(0, profile->head.first_rank)
                                  : kp_get_stat(profile, metric, row);
}

/* Whether any node has device time. */
bool kp_has_gpu_time(const kp_profile *profile);

/* Mean wall time, which is the 100%; NAN if unknown. */
double kp_wall_ns(const kp_profile *profile);

/* A threshold in percent of wall time as nanoseconds; 0 if wall time is unknown. */
double kp_floor_ns(const kp_profile *profile, double threshold_pct);

/* What the threshold is judged on: the slowest rank, or the mean where only that is known. */
static inline double kp_slowest_ns(const kp_stat *stat, uint32_t ranks) {
  return stat->unknown & KP_UNKNOWN_MAX ? (double)stat->sum / ranks : (double)stat->max;
}

/* What is unknown passes. */
static inline bool kp_passes(const kp_stat *time, const kp_stat *gpu, uint32_t ranks,
                             double floor_ns) {
  return (time->unknown & KP_UNKNOWN_MEAN) || kp_slowest_ns(time, ranks) >= floor_ns ||
         kp_slowest_ns(gpu, ranks) >= floor_ns;
}

/* What "top kernels" lists: kernels, copies, and device work that Kokkos did not launch. */
static inline bool kp_kind_is_work(uint32_t kind) {
  return kp_kind_is_kokkos(kind) || kind == KP_KIND_DEVICE;
}

/* The time that counts: on the device for what ran there, since its host time is only a launch or
 * a wait. */
static inline const kp_stat *kp_deciding(uint32_t kind, const kp_stat *time, const kp_stat *gpu) {
  return gpu->sum > (kp_kind_is_work(kind) ? 0 : time->sum) ? gpu : time;
}

/* What to rank by. Beside device time a fence counts for nothing: it waits for what is listed. */
static inline kp_u128 kp_cost(uint32_t kind, const kp_stat *time, const kp_stat *gpu,
                              bool device_timed) {
  return device_timed && kind == KP_KIND_FENCE ? 0 : kp_deciding(kind, time, gpu)->sum;
}

/* In a function for qsort: returns if the two numbers differ, with the smaller first. */
#define KP_ORDER_BY(a, b)                                                                          \
  if ((a) != (b)) {                                                                                \
    return (a) < (b) ? -1 : 1;                                                                     \
  }

/* Settles ties, so that no order depends on how ranks were merged. */
static inline int kp_compare_names(const char *a, uint32_t a_kind, const char *b, uint32_t b_kind) {
  int by_label = strcmp(a, b);
  return by_label ? by_label : (int)a_kind - (int)b_kind;
}

/* Likewise for two nodes, by their labels from the node up. */
int kp_compare_paths(const kp_profile *profile, uint32_t a, uint32_t b);

/* Reports say so where more of a time than this is the tool's own. */
#define KP_TOOL_SHARE_TO_NOTE 0.05

/* What recording one node took, over all ranks. */
typedef struct {
  double inside_ns; /* in its own self time: its calls' ends, its allocations, and the rest */
  double around_ns; /* in its parent's self time */
} kp_tool_time;
kp_tool_time kp_tool_time_of(const kp_profile *profile, uint32_t node);

#endif
