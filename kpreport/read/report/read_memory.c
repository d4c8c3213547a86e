/* The report's "memory". */
#include <math.h>

#include "kpreport/read/report/reading.h"

static bool read_at_peak(const cJSON *item, void *context) {
  kp_reading *in = context;
  in->table = KP_TABLE_ALLOCS;
  uint32_t row = kp_read_item_row(in, item);
  uint64_t bytes = 0;
  long double count = 0;
  if (row == KP_NONE || !kp_required_figure(item, "bytes", 0, &bytes, in->error) ||
      !kp_member_figure(item, "count", 0, &count, in->error)) {
    return false;
  }
  kp_put(in->profile, KP_ALLOC_AT_PEAK_BYTES, row, bytes);
  kp_put(in->profile, KP_ALLOC_AT_PEAK_COUNT, row, kp_whole(count));
  in->profile->unknown[KP_ALLOC_AT_PEAK_COUNT] |= isnan(count) != 0;
  return true;
}

/* The metrics of a list that the report lacks are unknown. */
static bool read_optional_table(kp_reading *in, kp_table table, kp_span list) {
  KP_EACH_METRIC (metric, in->profile, table) {
    if (list.begin == list.end && !(kp_metric_of(in->profile, metric)->show & KP_SHOW_APART)) {
      in->profile->unknown[metric] = true;
    }
  }
  return kp_read_table(in, table, list);
}

static bool read_totals(kp_reading *in, const cJSON *item) {
  const char *name = kp_required_text(item, "space", in->error);
  if (!name) {
    return false;
  }
  in->space = kp_intern_text(in->profile, name);
  kp_key key = {KP_ROOT, 0, in->space};
  uint32_t row = kp_read_row(in, KP_TABLE_SPACES, key);
  uint32_t root = row == KP_NONE ? KP_NONE : kp_read_row(in, KP_TABLE_NODE_SPACES, key);
  if (root == KP_NONE || !kp_read_fields(in, item, KP_TABLE_SPACES, row)) {
    return false;
  }
  kp_set_stat(in->profile, KP_NODE_SPACE_PEAK, root, kp_get_stat(in->profile, KP_SPACE_PEAK, row));
  const cJSON *at_exit = kp_member(item, "live_at_exit_bytes");
  return !at_exit || kp_read_stat(in, at_exit, 0, KP_SPACE_LIVE_BYTES, row);
}

static bool read_space(kp_reading *in, kp_span text) {
  enum { AT_PEAK, ALLOCATIONS, LABELS, LISTS };
  static const char *const keys[] = {"at_peak", "allocations", "labels", NULL};
  kp_span lists[LISTS];
  cJSON *item = kp_span_split(text, keys, lists, in->error);
  bool ok = item && read_totals(in, item);
  if (item && !ok) {
    kp_span_blame(text, in->error);
  }
  cJSON_Delete(item);
  return ok && read_optional_table(in, KP_TABLE_ALLOCS, lists[ALLOCATIONS]) &&
         kp_span_each(lists[AT_PEAK], read_at_peak, in, in->error) &&
         read_optional_table(in, KP_TABLE_ALLOC_LABELS, lists[LABELS]);
}

bool kp_read_memory(kp_reading *in, kp_span memory) {
  kp_span_walk walk = kp_span_enter_list(memory, in->error);
  while (kp_span_next(&walk, in->error)) {
    walk.failed = !read_space(in, walk.value);
  }
  return !walk.failed;
}
