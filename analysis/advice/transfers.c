/* repeated-copy and fence-wait. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/run_facts.h"

/* How long a device stands still between the end of a fence and the next kernel, at most. */
#define DRAIN (20 * KP_US)
enum { REPEATS = 10 };

/* The label is "SRC -> DST (From->To)". Kokkos reports a fill as a copy from "Scalar". */
static bool crosses_spaces(const char *label) {
  const char *from = strrchr(label, '(');
  const char *arrow = from ? strstr(++from, "->") : NULL;
  if (!arrow || kp_starts_with(label, "Scalar -> ")) {
    return false;
  }
  size_t length = (size_t)(arrow - from);
  return strncmp(from, arrow + 2, length) != 0 || strcmp(arrow + 2 + length, ")") != 0;
}

/* A copy begins by waiting for the kernels before it, which is not its own cost. */
static double copy_time(const kp_adviser *adviser, uint32_t node) {
  double device = kp_device_time(adviser, node);
  double host = kp_mean_of(adviser, KP_NODE_TIME, node);
  if (device > 0) {
    return device;
  }
  bool kernels_pending = adviser->launch_only || kp_device_time(adviser, KP_ROOT) > 0;
  return kernels_pending ? host - kp_children_time(adviser, node, KP_KIND_FENCE) : host;
}

/* The share of the device's copying that no other work hides. */
static double exposed_share(const kp_adviser *adviser) {
  double all = (double)kp_rank_stat(adviser->profile, KP_RANK_GPU).sum;
  double busy = (double)kp_rank_stat(adviser->profile, KP_RANK_GPU_BUSY).sum;
  double copying = (double)kp_rank_stat(adviser->profile, KP_RANK_GPU_COPY_TIME).sum;
  return busy > 0 && copying > 0 && all > busy ? fmax(1 - (all - busy) / copying, 0) : 1;
}

void kp_advise_copies(kp_adviser *adviser) {
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    if (kp_node_kind(adviser->profile, node) == KP_KIND_COPY && adviser->outermost[node] &&
        crosses_spaces(kp_node_label(adviser->profile, node))) {
      kp_tally_node(adviser, node, copy_time(adviser, node))->bytes +=
          kp_mean_of(adviser, KP_NODE_BYTES, node);
    }
  }
  for (uint32_t i = 0; i < adviser->tally_count; i++) {
    if (!(adviser->tallies[i].calls >= REPEATS)) {
      adviser->tallies[i].weight = 0;
    }
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    const kp_tally *copy = &adviser->tallies[i];
    kp_finding finding = {
        .code = "repeated-copy",
        .node = copy->node,
        .cost_ns = copy->weight * (1 - 1 / copy->calls) * exposed_share(adviser),
        .remedy = "Keep the data in the space that uses it, and copy it only when it has changed."};
    if (kp_matters(adviser, finding.cost_ns, 0.05)) {
      kp_add_finding(adviser, finding,
                     "Copy \"%s\" moves %s between memory spaces %s times, which takes %s.",
                     kp_mention(kp_node_label(adviser->profile, copy->node)).text,
                     kp_size(copy->bytes / copy->calls).text, kp_count(copy->calls).text,
                     kp_duration(copy->weight).text);
    }
  }
}

static void explain_fences(kp_adviser *adviser, uint32_t label) {
  for (uint32_t node = 1; node < adviser->tree.count; node++) {
    uint32_t parent = kp_node_parent(adviser->profile, node);
    kp_key own = kp_row_key(adviser->profile, KP_TABLE_NODES, node);
    kp_key above = kp_row_key(adviser->profile, KP_TABLE_NODES, parent);
    if ((own.tag == KP_KIND_FENCE && own.label == label) ||
        (above.tag == KP_KIND_FENCE && above.label == label)) {
      kp_explain(adviser, node, INFINITY);
    }
  }
}

/* With a device timer, a fence's time is mostly that of the kernels it waits for. What is lost is
 * the pause before the device has work again. */
void kp_advise_fences(kp_adviser *adviser) {
  bool device = kp_device_time(adviser, KP_ROOT) > 0;
  for (uint32_t position = 1; position < adviser->tree.count && !adviser->launch_only; position++) {
    uint32_t node = adviser->tree.order[position];
    double calls = kp_mean_of(adviser, KP_NODE_CALLS, node);
    if (kp_node_kind(adviser->profile, node) == KP_KIND_FENCE && adviser->outermost[node] &&
        calls >= REPEATS &&
        strcmp(kp_node_label(adviser->profile, node), KP_TOOL_FENCE_LABEL) != 0 &&
        kp_node_kind(adviser->profile, kp_node_parent(adviser->profile, node)) != KP_KIND_FENCE) {
      double time = kp_mean_of(adviser, KP_NODE_TIME, node);
      kp_tally_node(adviser, node, device ? fmin(time, calls * DRAIN) : time)->time += time;
    }
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    const kp_tally *fence = &adviser->tallies[i];
    kp_finding finding = {.code = "fence-wait",
                          .node = fence->node,
                          .cost_ns = fmin(fence->weight, adviser->gpu_idle),
                          .remedy =
                              "Fence only where the result is needed, as late as possible, and "
                              "only the execution space instance that computes it."};
    if (kp_matters(adviser, finding.cost_ns, 0.05)) {
      kp_add_finding(adviser, finding, "Fence \"%s\" is called %s times, and waits %s in all.",
                     kp_mention(kp_node_label(adviser->profile, fence->node)).text,
                     kp_count(fence->calls).text, kp_duration(fence->time).text);
      explain_fences(adviser, fence->label);
    }
  }
}
