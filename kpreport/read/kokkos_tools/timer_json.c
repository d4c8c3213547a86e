/* The JSON of the kernel timer and of kp_json_writer. */
#include <string.h>

#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/lines.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/timer_profile.h"

bool kp_is_named_by_timer(const char *path) { return kp_timer_process_of(path, false).pid > 0; }

uint32_t kp_timer_stated_rank(kp_span text) {
  double rank = kp_titled_figure(text, "\"mpi-rank\"", "");
  return rank >= 0 && rank < KP_MAX_RANKS ? (uint32_t)rank : KP_NONE;
}

static kp_kind kind_of(const char *type) {
  if (strcasestr(type, "REDUCE")) {
    return KP_KIND_REDUCE;
  }
  if (strcasestr(type, "SCAN")) {
    return KP_KIND_SCAN;
  }
  return strcasestr(type, "REGION") ? KP_KIND_REGION : KP_KIND_FOR;
}

/* `are_regions` overrides the type, since the timer used to give its regions that of a scan. */
static bool read_list(kp_profile *profile, const cJSON *list, bool are_regions, kp_error *error) {
  if (list && !cJSON_IsArray(list)) {
    return KP_FAIL(error, "\"%s\" is not a list", list->string);
  }
  const cJSON *item = NULL;
  cJSON_ArrayForEach(item, list) {
    /* Until November 2020 the first kernel was written twice. */
    if (item == list->child->next && cJSON_Compare(item, list->child, true)) {
      continue;
    }
    const char *key = kp_member(item, "region-name") ? "region-name" : "kernel-name";
    const char *name = kp_required_text(item, key, error);
    uint64_t calls = 0;
    uint64_t time = 0;
    if (!name || !kp_required_figure(item, "call-count", 0, &calls, error) ||
        !kp_required_figure(item, "total-time", 9, &time, error) ||
        !kp_old_profile_has_room(profile, error)) {
      return false;
    }
    kp_kind kind = are_regions ? KP_KIND_REGION : kind_of(kp_member_text(item, "kernel-type"));
    kp_timer_add(profile, name, strlen(name), kind, calls, time);
  }
  return true;
}

bool kp_read_timer_json(kp_profile *profile, kp_span text, const char *path, kp_error *error) {
  cJSON *top = kp_span_parse(text, error);
  const cJSON *wrapped = kp_member(top, KP_TIMER_WRAPPED_KEY);
  const cJSON *body = wrapped ? wrapped : top;
  const char *regions = wrapped ? "region-perf-info" : "region-data";
  const char *kernels = wrapped ? "kernel-perf-info" : "kernel-data";
  kp_timer_start(profile);
  uint64_t wall = 0;
  bool ok = top && kp_required_figure(body, KP_TIMER_WALL_KEY, 9, &wall, error) &&
            read_list(profile, kp_member(body, regions), true, error) &&
            read_list(profile, kp_member(body, kernels), false, error);
  if (ok) {
    kp_timer_finish(profile, wall, kp_timer_process_of(path, kp_member(body, "mpi-rank") != NULL));
  }
  cJSON_Delete(top);
  return ok;
}
