#include "kpreport/read/kokkos_tools/timer_profile.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/model/cell.h"
#include "formats/model/demangle.h"
#include "formats/model/derive.h"
#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/old_format.h"

kp_timer_process kp_timer_process_of(const char *path, bool ends_with_rank) {
  const char *name = basename(path);
  const char *dash = strrchr(name, '-');
  if (dash && ends_with_rank) {
    dash = memrchr(name, '-', (size_t)(dash - name));
  }
  char *end = NULL;
  unsigned long pid = dash ? strtoul(dash + 1, &end, 10) : 0;
  if (pid == 0 || *end != (ends_with_rank ? '-' : '.')) {
    return (kp_timer_process){"", 0, 0};
  }
  return (kp_timer_process){name, (size_t)(dash - name), pid};
}

void kp_timer_start(kp_profile *profile) {
  profile->head.merged = false;
  if (profile->head.run_ranks == 0) {
    profile->head.run_ranks = 1;
  }
}

/* A region's time overlaps that of kernels, and the file does not say which. So regions stay out of
 * the tree: they wait in the sections until the table of labels has been derived. */
uint32_t kp_timer_add(kp_profile *profile, const char *name, size_t length, kp_kind kind,
                      uint64_t calls, uint64_t time) {
  uint32_t label = kp_intern(profile, name, length);
  if (kind == KP_KIND_REGION) {
    uint32_t row = kp_row_add(profile, KP_TABLE_SECTIONS, (kp_key){0, label, 0});
    kp_put(profile, KP_SECTION_CALLS, row, calls);
    kp_put(profile, KP_SECTION_TIME, row, time);
    return KP_NONE;
  }
  uint32_t node = kp_add_readable_node(profile, (kp_key){KP_ROOT, label, kind});
  kp_put(profile, KP_NODE_CALLS, node, calls);
  kp_put(profile, KP_NODE_TIME, node, time);
  return node;
}

static void move_regions_to_labels(kp_profile *profile) {
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_SECTIONS); row++) {
    kp_key key = {0, kp_row_key(profile, KP_TABLE_SECTIONS, row).label, KP_KIND_REGION};
    uint32_t label = kp_row_add(profile, KP_TABLE_LABELS, key);
    kp_set_stat(profile, KP_LABEL_CALLS, label, kp_get_stat(profile, KP_SECTION_CALLS, row));
    kp_set_stat(profile, KP_LABEL_TIME, label, kp_get_stat(profile, KP_SECTION_TIME, row));
    kp_set_stat(profile, KP_LABEL_SELF, label, (kp_stat){.unknown = KP_UNKNOWN_ALL});
  }
  kp_table_clear(profile, KP_TABLE_SECTIONS);
}

void kp_timer_finish(kp_profile *profile, uint64_t wall, kp_timer_process process) {
  static const kp_metric known[] = {KP_NODE_CALLS,  KP_NODE_TIME,  KP_NODE_SELF,   KP_NODE_RANKS,
                                    KP_NODE_FLAGS,  KP_RANK_WALL,  KP_RANK_KERNEL, KP_RANK_PID,
                                    KP_LABEL_CALLS, KP_LABEL_TIME, KP_LABEL_SELF,  KP_METRIC_COUNT};
  kp_put(profile, KP_NODE_CALLS, KP_ROOT, 1);
  kp_put(profile, KP_NODE_TIME, KP_ROOT, wall);
  kp_key rank = {KP_ROOT, kp_intern(profile, process.host, process.host_length),
                 profile->head.first_rank};
  kp_put(profile, KP_RANK_PID, kp_row_add(profile, KP_TABLE_RANKS, rank), process.pid);
  kp_check_memory(!profile->failed && kp_profile_derive(profile) && kp_profile_promote(profile));
  move_regions_to_labels(profile);
  kp_mark_unknown_but(profile, known);
  kp_profile_warn(
      profile, KP_FLAT_CODE,
      "the kernel timer keeps no call paths, so its regions show in 'kpreport kernels' "
      "alone; where it gives no rank numbers, ranks are in the order of its files or tables");
}
