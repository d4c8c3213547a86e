/* Keeps a short backtrace for each new kernel, region, copy, fence and allocation. Equal backtraces
 * share one label. kpreport turns them into source lines. */
#include <string.h>

#include "libkpmpi/module.h"
#include "libkpmpi/options.h"
#include "libkpmpi/sites/binaries.h"
#include "libkpmpi/sites/unwinder.h"

enum {
  OWN_FRAMES = 12,
  /* Enough to get out of an unoptimised Kokkos, where a View's constructor alone is 15 deep. */
  REGION_FRAMES = 6,
  MAX_FRAMES = 24,
};

static uint32_t current_site(int limit) {
  if (!kp_options.sites || !kp_unwinder_ready()) {
    return 0;
  }
  void *frames[OWN_FRAMES + MAX_FRAMES];
  char text[MAX_FRAMES * KP_FRAME_TEXT + 1];
  int count = kp_unwind(frames, OWN_FRAMES + limit, kp_binaries_refresh());
  kp_backtrace_text(text, frames, count, limit);
  const kp_label *label = kp_label_own(text);
  return label ? label->id : 0;
}

/* These gather work from many places. */
static bool is_catch_all(const kp_label *label) {
  return strcmp(label->text, KP_OTHER_LABEL) == 0 ||
         strcmp(label->text, KP_OTHER_THREADS_LABEL) == 0;
}

static void node_added(kp_node *node) {
  bool region = node->kind == KP_KIND_REGION;
  if ((region || kp_kind_is_kokkos(node->kind) || node->kind == KP_KIND_FENCE) &&
      !is_catch_all(node->label)) {
    atomic_store(&node->site, current_site(region ? REGION_FRAMES : MAX_FRAMES));
  }
}

static void group_added(kp_group *group) {
  if (!is_catch_all(group->label)) {
    atomic_store(&group->site, current_site(MAX_FRAMES));
  }
}

const kp_module kp_module_sites = {.node_added = node_added, .group_added = group_added};
