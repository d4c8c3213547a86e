/* speedscope's own format: the tree as a sampled profile, whose samples are weighed stacks. */
#include <stdlib.h>

#include "formats/model/cell.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/exports/exports.h"

/* Nodes with one label share a frame, which is what the sandwich view sums over. Returns the frame
 * of each node, for the caller to free. */
static uint32_t *put_frames(kp_json *json, const kp_stacks *stacks) {
  const kp_profile *profile = stacks->profile;
  uint32_t *frames = kp_xcalloc(stacks->tree.count, sizeof *frames);
  uint32_t *numbers = kp_xcalloc(profile->strings.count + 1, sizeof *numbers); /* by label */
  uint32_t count = 0;
  kp_json_object(json, "shared");
  kp_json_array(json, "frames");
  for (uint32_t i = 0; i < stacks->tree.count; i++) {
    uint32_t node = stacks->tree.order[i];
    uint32_t label =
        node == KP_ROOT ? profile->strings.count : kp_row_key(profile, KP_TABLE_NODES, node).label;
    if (!numbers[label]) {
      numbers[label] = ++count;
      kp_json_object(json, NULL);
      kp_json_string(json, "name", kp_frame_label(profile, node));
      kp_json_end_object(json);
    }
    frames[node] = numbers[label] - 1;
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
  free(numbers);
  return frames;
}

static uint64_t total_weight(const kp_stacks *stacks, kp_metric metric) {
  uint64_t total = 0;
  for (uint32_t node = 0; node < stacks->tree.count; node++) {
    total = kp_add_u64(total, kp_stack_weight(stacks, metric, node));
  }
  return total;
}

static void put_samples(kp_json *json, const kp_stacks *stacks, const uint32_t *frames,
                        kp_metric metric) {
  kp_json_array(json, "samples");
  for (uint32_t i = 0; i < stacks->tree.count; i++) {
    if (kp_stack_weight(stacks, metric, stacks->tree.order[i])) {
      uint32_t path[KP_MAX_PATH];
      uint32_t count = kp_stack_frames(stacks, stacks->tree.order[i], path);
      kp_json_array(json, NULL);
      for (uint32_t depth = 0; depth < count; depth++) {
        kp_json_integer(json, NULL, frames[path[depth]]);
      }
      kp_json_end_array(json);
    }
  }
  kp_json_end_array(json);
  kp_json_array(json, "weights");
  for (uint32_t i = 0; i < stacks->tree.count; i++) {
    uint64_t weight = kp_stack_weight(stacks, metric, stacks->tree.order[i]);
    if (weight) {
      kp_json_integer(json, NULL, weight);
    }
  }
  kp_json_end_array(json);
}

static void put_profile(kp_json *json, const kp_stacks *stacks, const uint32_t *frames,
                        kp_metric metric, const char *what) {
  const kp_head *head = &stacks->profile->head;
  char name[64];
  if (head->ranks == 1) {
    snprintf(name, sizeof name, "%s of rank %u", what, head->first_rank);
  } else {
    snprintf(name, sizeof name, "%s, mean of %u ranks", what, head->ranks);
  }
  kp_json_object(json, NULL);
  kp_json_string(json, "type", "sampled");
  kp_json_string(json, "name", name);
  kp_json_string(json, "unit", "nanoseconds");
  kp_json_integer(json, "startValue", 0);
  kp_json_integer(json, "endValue", total_weight(stacks, metric));
  put_samples(json, stacks, frames, metric);
  kp_json_end_object(json);
}

void kp_write_speedscope(FILE *out, const kp_stacks *stacks) {
  kp_json json = {.out = out, .line_depth = 3};
  kp_json_object(&json, NULL);
  kp_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
  kp_json_string(&json, "exporter", "kpmpi@" KP_VERSION);
  kp_json_string(&json, "name", kp_get_text(stacks->profile, KP_RUN_PROGRAM, 0));
  uint32_t *frames = put_frames(&json, stacks);
  kp_json_array(&json, "profiles");
  put_profile(&json, stacks, frames, KP_NODE_SELF, "Time");
  if (total_weight(stacks, KP_NODE_GPU_SELF)) {
    put_profile(&json, stacks, frames, KP_NODE_GPU_SELF, "GPU time");
  }
  kp_json_end_array(&json);
  kp_json_end_object(&json);
  free(frames);
}
