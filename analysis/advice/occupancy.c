/* low-occupancy and register-spills. */
#include <stdlib.h>

#include "analysis/advice/rules.h"
#include "analysis/run_facts.h"
#include "analysis/shapes.h"

/* A shorter kernel gains little from more threads, and is for tiny-kernels to judge. */
#define SHORTEST_LAUNCH (20 * KP_US)
/* A frame of a few words comes with any call that is not inlined, such as that of an assertion. */
enum { LEAST_LOCAL_BYTES = 64, MOST_FINDINGS = 3 };

/* The share of the GPU time that no other stream's work runs beside, and so lengthens the run. */
static double share_alone(const kp_adviser *adviser) {
  double all = (double)kp_rank_stat(adviser->profile, KP_RANK_GPU).sum;
  double busy = (double)kp_rank_stat(adviser->profile, KP_RANK_GPU_BUSY).sum;
  return busy > 0 && busy < all ? busy / all : 1;
}

static bool leaves_most_idle(const kp_shape *shape) {
  return shape->blocks < shape->multiprocessors / 2 || shape->blocks < shape->room / 4;
}

static bool report_small_grid(kp_adviser *adviser, const kp_shape *shape) {
  kp_finding finding = {
      .code = "low-occupancy",
      .node = shape->node,
      .cost_ns = shape->time_ns * (1 - kp_shape_fill(shape)) * share_alone(adviser),
      .remedy =
          "Give it more threads: make its inner loop parallel too, with an MDRangePolicy or a "
          "TeamPolicy, or do several small problems in one launch."};
  if (!leaves_most_idle(shape) || !(shape->launch_ns >= SHORTEST_LAUNCH) ||
      !kp_matters(adviser, finding.cost_ns, 0.05)) {
    return false;
  }
  kp_add_finding(adviser, finding,
                 "Kernel \"%s\" runs for %s with a grid of %s block%s of %s thread%s. The GPU's %s "
                 "multiprocessors have room for %s such blocks, so most of it is idle.",
                 kp_mention(kp_node_label(adviser->profile, shape->node)).text,
                 kp_duration(shape->time_ns).text, kp_count(shape->blocks).text,
                 shape->blocks == 1 ? "" : "s", kp_count(shape->threads).text,
                 shape->threads == 1 ? "" : "s", kp_count(shape->multiprocessors).text,
                 kp_count(shape->room).text);
  return true;
}

/* What the local memory costs is not known, so the finding claims no saving. */
static bool report_local_memory(kp_adviser *adviser, const kp_shape *shape) {
  if (!(shape->local_bytes >= LEAST_LOCAL_BYTES) || !kp_matters(adviser, shape->time_ns, 0.05)) {
    return false;
  }
  kp_finding finding = {
      .code = "register-spills",
      .node = shape->node,
      .remedy = "Compile with -Xptxas -v to tell spills from arrays. For spills, loosen its "
                "LaunchBounds or split the kernel. For an array, index it only in loops that "
                "unroll, or move it to scratch memory."};
  kp_add_finding(
      adviser, finding,
      "Kernel \"%s\" runs for %s (%s of the run). Beside %s registers, each thread keeps "
      "%s in slow local memory, which holds spilled registers and arrays.",
      kp_mention(kp_node_label(adviser->profile, shape->node)).text,
      kp_duration(shape->time_ns).text, kp_share_of_run(adviser, shape->time_ns).text,
      kp_count(shape->registers).text, kp_size(shape->local_bytes).text);
  return true;
}

/* Names each label once, and only the costliest few. */
static void apply(kp_adviser *adviser, const kp_shapes *shapes,
                  bool (*report)(kp_adviser *, const kp_shape *)) {
  uint32_t named[MOST_FINDINGS];
  uint32_t count = 0;
  for (uint32_t i = 0; i < shapes->count && count < MOST_FINDINGS; i++) {
    uint32_t label = kp_row_key(adviser->profile, KP_TABLE_NODES, shapes->items[i].node).label;
    bool is_named = false;
    for (uint32_t earlier = 0; earlier < count; earlier++) {
      is_named |= named[earlier] == label;
    }
    if (!is_named && report(adviser, &shapes->items[i])) {
      named[count++] = label;
    }
  }
}

void kp_advise_occupancy(kp_adviser *adviser) {
  kp_shapes shapes = kp_shapes_of(adviser->profile);
  if (!shapes.items) {
    adviser->failed = true;
    return;
  }
  apply(adviser, &shapes, report_small_grid);
  apply(adviser, &shapes, report_local_memory);
  free(shapes.items);
}
