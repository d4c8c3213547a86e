/* Keeps a short backtrace for each new kernel, region, copy, fence and allocation. Equal backtraces
 * share one label. kpreport turns them into source lines. */
#include <string.h>

#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/sites/binaries.h"
#include "libkpmpi/modules/sites/unwinder.h"
#include "libkpmpi/record/module.h"

/* The tool's own frames count too. Regions are pushed directly or by a guard object, but a View's
 * constructor is 15 frames deep in an unoptimised Kokkos. */
enum { REGION_FRAMES = 14 };

static uint32_t intern_backtrace(const uintptr_t *frames, int count) {
  static char text[KP_MAX_FRAMES * KP_FRAME_TEXT + 1];
  kp_backtrace_text(text, frames, count);
  const kp_label *label = kp_label_own(text);
  return label ? label->id : 0;
}

static uint32_t current_site(int limit) {
  static kp_lock lock;
  if (!kp_options.sites || !kp_unwinder_ready()) {
    return 0;
  }
  kp_lock_take(&lock);
  if (kp_binaries_refresh()) {
    kp_unwinder_forget();
  }
  uint32_t id = kp_backtrace_id(limit, intern_backtrace);
  kp_lock_drop(&lock);
  return id;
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
    atomic_store(&node->site, current_site(region ? REGION_FRAMES : KP_MAX_FRAMES));
  }
}

static void group_added(kp_group *group) {
  if (!is_catch_all(group->label)) {
    atomic_store(&group->site, current_site(KP_MAX_FRAMES));
  }
}

const kp_module kp_module_sites = {.node_added = node_added, .group_added = group_added};
