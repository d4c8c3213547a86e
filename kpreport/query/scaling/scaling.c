#include "kpreport/query/scaling/scaling.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

double kp_scaling_time(const kp_scaling_point *point, kp_study_figure figure, uint32_t node) {
  if (node != KP_ENDED_EARLY) {
    return kp_study_get(point->run, figure, node);
  }
  return point->run->wall_ns - kp_study_get(point->run, KP_STUDY_TIME, KP_ROOT);
}

const char *kp_scaling_special_label(uint32_t node) {
  if (node == KP_ENDED_EARLY) {
    return KP_ENDED_EARLY_LABEL;
  }
  return node == KP_ROOT ? KP_OUTSIDE_LABEL : NULL;
}

static void add_point(kp_scaling *scaling, const kp_study_run *runs, size_t repeats) {
  scaling->points = kp_xgrow(scaling->points, scaling->point_count, sizeof *scaling->points);
  kp_scaling_point *point = &scaling->points[scaling->point_count++];
  *point = (kp_scaling_point){.run = &runs[(repeats - 1) / 2],
                              .ranks = runs->head.run_ranks,
                              .repeats = repeats,
                              .fastest_ns = runs[0].wall_ns,
                              .slowest_ns = runs[repeats - 1].wall_ns};
  const kp_study_run *base = scaling->points[0].run;
  double growth = (double)point->ranks / base->head.run_ranks;
  point->ideal_share = scaling->kind == KP_STRONG_SCALING ? 1 / growth : 1;
  point->efficiency = point->ideal_share * base->wall_ns / point->run->wall_ns;
  point->speedup = point->efficiency * growth;
  point->computation =
      point->ideal_share * base->efficiency.mean_useful_ns / point->run->efficiency.mean_useful_ns;
}

/* The slope of the least-squares line through log time against log ranks. NAN if some run is
 * further from that line than this factor, since the time then follows no power of the ranks. */
static const double WORST_FIT = 1.25;

static double fit_exponent(const kp_scaling *scaling, kp_study_figure figure, uint32_t node) {
  const kp_scaling_point *points = scaling->points;
  double mean_x = 0;
  double mean_y = 0;
  for (size_t i = 0; i < scaling->point_count; i++) {
    double time = kp_scaling_time(&points[i], figure, node);
    if (!(time >= 1)) {
      return NAN;
    }
    mean_x += log(points[i].ranks) / (double)scaling->point_count;
    mean_y += log(time) / (double)scaling->point_count;
  }
  double sum_xx = 0;
  double sum_xy = 0;
  for (size_t i = 0; i < scaling->point_count; i++) {
    double x = log(points[i].ranks) - mean_x;
    sum_xx += x * x;
    sum_xy += x * (log(kp_scaling_time(&points[i], figure, node)) - mean_y);
  }
  double slope = sum_xy / sum_xx;
  for (size_t i = 0; i < scaling->point_count; i++) {
    double fitted = mean_y + slope * (log(points[i].ranks) - mean_x);
    if (fabs(log(kp_scaling_time(&points[i], figure, node)) - fitted) > log(WORST_FIT)) {
      return NAN;
    }
  }
  return slope;
}

static void add_loss(kp_scaling_losses *losses, const kp_scaling *scaling, uint32_t node) {
  bool has_time = false;
  for (size_t i = 0; i < scaling->point_count; i++) {
    has_time |= fabs(kp_scaling_time(&scaling->points[i], losses->figure, node)) > 0;
  }
  const kp_scaling_point *largest = kp_largest_point(scaling);
  double lost = kp_scaling_time(largest, losses->figure, node) -
                kp_scaling_time(scaling->points, losses->figure, node) * largest->ideal_share;
  if (has_time && !isnan(lost)) {
    losses->nodes = kp_xgrow(losses->nodes, losses->count, sizeof *losses->nodes);
    losses->nodes[losses->count++] = (kp_scaling_loss){node, lost, lost / largest->run->wall_ns,
                                                       fit_exponent(scaling, losses->figure, node)};
  }
}

/* Equal losses keep the tree's order, which does not depend on the order of the input. */
static int compare_losses(const void *a, const void *b, void *context) {
  const kp_scaling_loss *first = a;
  const kp_scaling_loss *second = b;
  const kp_tree *tree = context;
  if (first->lost_ns != second->lost_ns) {
    return KP_LARGER_FIRST(first->lost_ns, second->lost_ns);
  }
  if (first->node == KP_ENDED_EARLY || second->node == KP_ENDED_EARLY) {
    return KP_LARGER_FIRST(first->node, second->node);
  }
  return KP_LARGER_FIRST(tree->nodes[second->node].position, tree->nodes[first->node].position);
}

/* The host time of other threads runs beside the main thread's, and so is no part of wall time. */
static kp_scaling_losses find_losses(const kp_scaling *scaling, kp_tree *tree,
                                     kp_study_figure figure) {
  kp_scaling_losses losses = {.figure = figure};
  bool on_host = figure == KP_STUDY_SELF;
  for (uint32_t node = 0; node < tree->count; node++) {
    if (!on_host || !tree->nodes[node].other_threads) {
      add_loss(&losses, scaling, node);
    }
  }
  if (on_host) {
    add_loss(&losses, scaling, KP_ENDED_EARLY);
  }
  if (losses.count > 0) {
    qsort_r(losses.nodes, losses.count, sizeof *losses.nodes, compare_losses, tree);
  }
  return losses;
}

bool kp_find_scaling(kp_scaling *scaling, const kp_study *study, kp_scaling_kind kind,
                     kp_error *error) {
  *scaling = (kp_scaling){.study = study, .kind = kind};
  for (size_t first = 0; first < study->run_count; first += kp_study_repeats(study, first)) {
    add_point(scaling, &study->runs[first], kp_study_repeats(study, first));
  }
  if (scaling->point_count == 0) {
    return KP_FAIL(error, "scaling needs runs at two rank counts or more, and no run is left");
  }
  if (scaling->point_count == 1) {
    return KP_FAIL(error,
                   "scaling needs runs at two rank counts or more, but the only count here is %u",
                   scaling->points[0].ranks);
  }
  kp_tree tree;
  kp_check_memory(kp_tree_build(&tree, study->paths));
  scaling->host = find_losses(scaling, &tree, KP_STUDY_SELF);
  scaling->gpu = find_losses(scaling, &tree, KP_STUDY_GPU_SELF);
  kp_tree_free(&tree);
  return true;
}

void kp_scaling_free(kp_scaling *scaling) {
  free(scaling->points);
  free(scaling->host.nodes);
  free(scaling->gpu.nodes);
}
