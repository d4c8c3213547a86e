/* The report's "memory". */
#include <math.h>

#include "kpreport/read/report/reading.h"

typedef struct {
  kp_reading *in;
  uint32_t space; /* its name */
} space_reading;

static bool add_row(const space_reading *at, const cJSON *item, kp_table table, uint32_t *row) {
  const char *label = kp_required_text(item, "label", at->in->error);
  uint32_t node = table == KP_TABLE_ALLOCS ? kp_read_place(at->in, item) : KP_ROOT;
  return label &&
         kp_read_row(at->in, table,
                     (kp_key){node, kp_intern_text(at->in->profile, label), at->space}, row);
}

static bool read_at_peak(const cJSON *item, void *context) {
  const space_reading *at = context;
  kp_profile *profile = at->in->profile;
  uint32_t row = 0;
  uint64_t bytes = 0;
  long double count = 0;
  if (!add_row(at, item, KP_TABLE_ALLOCS, &row) ||
      !kp_required_figure(item, "bytes", 0, &bytes, at->in->error) ||
      !kp_member_figure(item, "count", 0, &count, at->in->error)) {
    return false;
  }
  kp_put(profile, KP_ALLOC_AT_PEAK_BYTES, row, bytes);
  kp_put(profile, KP_ALLOC_AT_PEAK_COUNT, row, kp_whole(count));
  profile->unknown[KP_ALLOC_AT_PEAK_COUNT] |= isnan(count) != 0;
  return true;
}

static bool read_allocation(const cJSON *item, void *context) {
  const space_reading *at = context;
  uint32_t row = 0;
  return add_row(at, item, KP_TABLE_ALLOCS, &row) &&
         kp_read_fields(at->in, item, KP_TABLE_ALLOCS, row) &&
         kp_read_site(at->in, item, KP_ALLOC_SITE, row);
}

static bool read_view(const cJSON *item, void *context) {
  const space_reading *at = context;
  uint32_t row = 0;
  return add_row(at, item, KP_TABLE_ALLOC_LABELS, &row) &&
         kp_read_fields(at->in, item, KP_TABLE_ALLOC_LABELS, row);
}

static void mark_unknown(kp_profile *profile, kp_table table) {
  KP_EACH_METRIC (metric, profile, table) {
    profile->unknown[metric] |= !(kp_metric_of(profile, metric)->show & KP_SHOW_APART);
  }
}

static bool read_totals(space_reading *at, const cJSON *item) {
  kp_reading *in = at->in;
  const char *name = kp_required_text(item, "space", in->error);
  if (!name) {
    return false;
  }
  at->space = kp_intern_text(in->profile, name);
  kp_key key = {KP_ROOT, 0, at->space};
  uint32_t row = 0;
  uint32_t root = 0;
  if (!kp_read_row(in, KP_TABLE_SPACES, key, &row) ||
      !kp_read_row(in, KP_TABLE_NODE_SPACES, key, &root) ||
      !kp_read_fields(in, item, KP_TABLE_SPACES, row)) {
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
  space_reading at = {.in = in};
  cJSON *item = kp_span_split(text, keys, lists, in->error);
  bool ok = item && (read_totals(&at, item) || kp_span_blame(text, in->error));
  cJSON_Delete(item);
  if (lists[ALLOCATIONS].begin == lists[ALLOCATIONS].end) {
    mark_unknown(in->profile, KP_TABLE_ALLOCS);
  }
  if (lists[LABELS].begin == lists[LABELS].end) {
    mark_unknown(in->profile, KP_TABLE_ALLOC_LABELS);
  }
  return ok && kp_span_each(lists[ALLOCATIONS], read_allocation, &at, in->error) &&
         kp_span_each(lists[AT_PEAK], read_at_peak, &at, in->error) &&
         kp_span_each(lists[LABELS], read_view, &at, in->error);
}

bool kp_read_memory(kp_reading *in, kp_span memory) {
  kp_span_walk walk = kp_span_enter(memory);
  walk.failed = !kp_span_is_list(memory, in->error);
  while (kp_span_next(&walk, in->error)) {
    walk.failed = !read_space(in, walk.value);
  }
  return !walk.failed;
}
