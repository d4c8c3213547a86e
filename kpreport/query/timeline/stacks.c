#include "kpreport/query/timeline/stacks.h"

#include <math.h>

#include "analysis/run_facts.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"

bool kp_outside_is_known(const kp_args *args, const kp_profile *profile) {
  return !kp_arg(args, "focus") && !kp_arg(args, "ignore") &&
         !*kp_get_text(profile, KP_RUN_FILTER, 0);
}

void kp_warn_if_unfinished(uint32_t unfinished_ranks) {
  if (unfinished_ranks) {
    kp_warn("the run is incomplete: %u of its ranks did not finish; see kpreport info",
            unfinished_ranks);
  }
}

int kp_stacks_export(const kp_args *args, bool (*write)(FILE *out, const kp_stacks *stacks)) {
  kp_stacks stacks = {.profile = kp_load_selected(args)};
  FILE *out = stacks.profile ? kp_output(args) : NULL;
  int status = out ? KP_EXIT_OK : KP_EXIT_ERROR;
  if (out && stacks.profile->unknown[KP_NODE_SELF]) {
    status = kp_complain("this format needs self times, which the input does not have");
  } else if (out) {
    kp_warn_if_unfinished(kp_unfinished_ranks(stacks.profile));
    stacks.shows_outside = kp_outside_is_known(args, stacks.profile);
    if (!kp_tree_build(&stacks.tree, stacks.profile) || !write(out, &stacks)) {
      status = kp_complain("out of memory");
    }
  }
  kp_tree_free(&stacks.tree);
  kp_profile_free(stacks.profile);
  return status;
}

uint64_t kp_stack_weight(const kp_stacks *stacks, kp_metric metric, uint32_t node) {
  kp_stat stat = kp_get_stat(stacks->profile, metric, node);
  double mean = kp_stat_mean(&stat, stacks->profile->head.ranks);
  return mean > 0 && (node != KP_ROOT || stacks->shows_outside) ? (uint64_t)fmin(round(mean), 1e19)
                                                                : 0;
}

uint32_t kp_stack_frames(const kp_stacks *stacks, uint32_t node, uint32_t frames[KP_MAX_PATH]) {
  frames[0] = KP_ROOT;
  return node == KP_ROOT ? 1 : kp_node_path(stacks->profile, node, frames);
}

const char *kp_frame_label(const kp_stacks *stacks, uint32_t node) {
  const char *label = kp_node_label(stacks->profile, node);
  return node == KP_ROOT ? KP_OUTSIDE_LABEL : *label ? label : KP_EMPTY_LABEL;
}
