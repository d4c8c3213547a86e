/* How a study's runs scale, and which nodes lose the time. See docs/scaling.md.
 *
 * The smallest run is the base. With perfect scaling, a node would take its base time divided by
 * the growth in ranks (strong) or just its base time (weak). A node's loss is the self time that it
 * takes beyond that, as a share of the run's wall time. The losses add up to 1 - efficiency. */
#ifndef KP_SCALING_H
#define KP_SCALING_H

#include "formats/base/error.h"
#include "kpreport/query/scaling/study.h"

typedef enum { KP_STRONG_SCALING, KP_WEAK_SCALING } kp_scaling_kind;

/* One rank count. */
typedef struct {
  const kp_study_run *run; /* the one with the median wall time; of two, the faster */
  uint32_t ranks;
  size_t repeats;
  double fastest_ns; /* wall time among the repeats */
  double slowest_ns;
  double ideal_share; /* of a base time that perfect scaling would leave */
  double speedup;     /* for weak scaling, multiplied by the growth in ranks */
  double efficiency;
  double computation; /* the efficiency of the time outside MPI alone; NAN if unknown */
} kp_scaling_point;

/* In place of a node: the time by which the mean rank ends before the slowest. */
#define KP_ENDED_EARLY KP_NONE
#define KP_ENDED_EARLY_LABEL "[ranks that ended early]"

/* One node at the largest rank count. */
typedef struct {
  uint32_t node;
  double lost_ns; /* negative if it scales better than perfectly */
  double loss;
  double exponent; /* its time goes as ranks^exponent; NAN if no such law fits */
} kp_scaling_loss;

typedef struct {
  kp_study_figure figure; /* the time that is meant */
  kp_scaling_loss *nodes; /* all that have such time in some run, the largest loss first */
  size_t count;
} kp_scaling_losses;

typedef struct {
  const kp_study *study; /* borrowed */
  kp_scaling_kind kind;
  kp_scaling_point *points; /* at least two, by rising rank count */
  size_t point_count;
  kp_scaling_losses host;
  kp_scaling_losses gpu; /* GPU time overlaps the host's, so these are no part of the sum */
} kp_scaling;

/* False with an error unless the study has two rank counts. Call kp_scaling_free either way. */
bool kp_find_scaling(kp_scaling *scaling, const kp_study *study, kp_scaling_kind kind,
                     kp_error *error);
void kp_scaling_free(kp_scaling *scaling);

/* The time of a node, or of KP_ENDED_EARLY, at one rank count. */
double kp_scaling_time(const kp_scaling_point *point, kp_study_figure figure, uint32_t node);

/* The label of the root or of KP_ENDED_EARLY, which have no path. NULL for any other node. */
const char *kp_scaling_special_label(uint32_t node);

static inline const kp_scaling_point *kp_largest_point(const kp_scaling *scaling) {
  return &scaling->points[scaling->point_count - 1];
}

#endif
