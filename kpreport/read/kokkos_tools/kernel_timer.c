#include "kpreport/read/kokkos_tools/kernel_timer.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/model/derive.h"
#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/old_format.h"

/* A record is its length, then the name's length, the name, calls, seconds, squares and kind. */
enum { WALL_SIZE = 8, RECORD_OVERHEAD = 4 + 8 + 8 + 8 + 4 };
#define MAX_SECONDS 1e9

typedef struct {
  kp_profile *profile;
  kp_kind kind; /* of all in the list that is being read, or KP_KIND_ROOT if each says its own */
  kp_error *error;
} timer_reading;

static uint32_t get_u32(const uint8_t *at) {
  uint32_t value;
  memcpy(&value, at, sizeof value);
  return le32toh(value);
}

static uint64_t get_u64(const uint8_t *at) { return get_u32(at) | (uint64_t)get_u32(at + 4) << 32; }

static double get_f64(const uint8_t *at) {
  uint64_t bits = get_u64(at);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool lengths_agree(const uint8_t *record) {
  return get_u32(record) == (uint64_t)get_u32(record + 4) + RECORD_OVERHEAD;
}

bool kp_is_timer_dat(const uint8_t *data, size_t size) {
  double wall = size >= WALL_SIZE ? get_f64(data) : -1;
  if (size < WALL_SIZE + 8) {
    return wall > 1e-7 && wall < MAX_SECONDS && memchr(data, 0, WALL_SIZE);
  }
  return wall >= 0 && wall < MAX_SECONDS && lengths_agree(data + WALL_SIZE);
}

/* A region's time overlaps that of kernels, and the file does not say which. So regions stay out of
 * the tree: they wait in the sections until the table of labels has been derived. */
static uint32_t add_timer(kp_profile *profile, const char *name, size_t length, kp_kind kind,
                          uint64_t calls, uint64_t time) {
  if (kind == KP_KIND_REGION) {
    kp_key key = {0, kp_intern(profile, name, length), 0};
    uint32_t row = kp_row_add(profile, KP_TABLE_SECTIONS, key);
    kp_put(profile, KP_SECTION_CALLS, row, calls);
    kp_put(profile, KP_SECTION_TIME, row, time);
    return KP_NONE;
  }
  uint32_t node = kp_add_old_node(profile, KP_ROOT, name, length, kind);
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

/* The timer names its file HOST-PID.dat. */
static void add_rank(kp_profile *profile, const char *path) {
  const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
  const char *dash = strrchr(name, '-');
  char *end = NULL;
  unsigned long pid = dash ? strtoul(dash + 1, &end, 10) : 0;
  bool named = pid > 0 && *end == '.';
  kp_key key = {KP_ROOT, kp_intern(profile, name, named ? (size_t)(dash - name) : 0),
                profile->head.first_rank};
  kp_put(profile, KP_RANK_PID, kp_row_add(profile, KP_TABLE_RANKS, key), named ? pid : 0);
}

static void finish(kp_profile *profile, uint64_t wall, const char *path, bool has_squares) {
  static const kp_metric known[] = {KP_NODE_CALLS,  KP_NODE_TIME,  KP_NODE_SELF,   KP_NODE_RANKS,
                                    KP_NODE_FLAGS,  KP_RANK_WALL,  KP_RANK_KERNEL, KP_RANK_PID,
                                    KP_LABEL_CALLS, KP_LABEL_TIME, KP_LABEL_SELF,  KP_METRIC_COUNT};
  kp_put(profile, KP_NODE_CALLS, KP_ROOT, 1);
  kp_put(profile, KP_NODE_TIME, KP_ROOT, wall);
  add_rank(profile, path);
  if (!profile->failed && kp_profile_derive(profile) && kp_profile_promote(profile)) {
    move_regions_to_labels(profile);
  }
  kp_mark_unknown_but(profile, known);
  profile->unknown[KP_NODE_CALL_SQUARES] = !has_squares;
  kp_profile_warn(profile, KP_FLAT_CODE,
                  "the kernel timer keeps no call paths, so its regions show in 'kpreport kernels' "
                  "alone, and no rank numbers, so ranks are in the order of the files' names");
}

static bool read_record(kp_profile *profile, const uint8_t *record) {
  static const kp_kind kinds[] = {KP_KIND_FOR, KP_KIND_REDUCE, KP_KIND_SCAN, KP_KIND_REGION};
  uint32_t length = get_u32(record + 4);
  const uint8_t *figures = record + 8 + length;
  double seconds = get_f64(figures + 8);
  double squares = get_f64(figures + 16);
  uint32_t kind = get_u32(figures + 24);
  if (!(seconds >= 0 && seconds < MAX_SECONDS && squares >= 0 &&
        squares < MAX_SECONDS * MAX_SECONDS && kind < sizeof kinds / sizeof *kinds)) {
    return false;
  }
  uint32_t node = add_timer(profile, (const char *)record + 8, length, kinds[kind],
                            get_u64(figures), kp_whole(seconds * 1e9L));
  kp_put_squares(profile, KP_NODE_CALL_SQUARES, node, (kp_u128)(squares * 1e18L));
  return true;
}

bool kp_read_timer_dat(kp_profile *profile, const uint8_t *data, size_t size, const char *path,
                       kp_error *error) {
  if (!kp_is_timer_dat(data, size)) {
    return KP_FAIL(error, "not a file of the kernel timer");
  }
  for (size_t at = WALL_SIZE; at < size; at += 4 + (size_t)get_u32(data + at)) {
    if (size - at < 8 || get_u32(data + at) > size - at - 4) {
      return KP_FAIL(error, "truncated: it ends inside the kernel timer's record at byte %zu", at);
    }
    if (!kp_old_profile_has_room(profile, error)) {
      return false;
    }
    if (!lengths_agree(data + at) || !read_record(profile, data + at)) {
      return KP_FAIL(error, "corrupt: the kernel timer's record at byte %zu is impossible", at);
    }
  }
  finish(profile, kp_whole(get_f64(data) * 1e9L), path, true);
  return true;
}

static bool read_entry(const cJSON *item, void *context) {
  const timer_reading *in = context;
  const char *name = kp_required_text(item, "kernel-name", in->error);
  const char *type = kp_member_text(item, "kernel-type");
  kp_kind kind = in->kind != KP_KIND_ROOT ? in->kind
                 : strstr(type, "REDUCE") ? KP_KIND_REDUCE
                 : strstr(type, "SCAN")   ? KP_KIND_SCAN
                 : strstr(type, "REGION") ? KP_KIND_REGION
                                          : KP_KIND_FOR;
  uint64_t calls = 0;
  uint64_t time = 0;
  if (!name || !kp_required_figure(item, "call-count", 0, &calls, in->error) ||
      !kp_required_figure(item, "total-time", 9, &time, in->error) ||
      !kp_old_profile_has_room(in->profile, in->error)) {
    return false;
  }
  add_timer(in->profile, name, strlen(name), kind, calls, time);
  return true;
}

bool kp_read_timer_json(kp_profile *profile, kp_span text, const char *path, kp_error *error) {
  static const char *const top_keys[] = {KP_TIMER_JSON_KEY, NULL};
  static const char *const list_keys[] = {"region-perf-info", "kernel-perf-info", NULL};
  kp_span body;
  kp_span lists[2];
  cJSON *top = kp_span_split(text, top_keys, &body, error);
  cJSON *totals = top ? kp_span_split(body, list_keys, lists, error) : NULL;
  /* The timer gives its regions the type of a scan. */
  timer_reading regions = {profile, KP_KIND_REGION, error};
  timer_reading kernels = {profile, KP_KIND_ROOT, error};
  uint64_t wall = 0;
  bool ok = totals && kp_required_figure(totals, "total-app-time", 9, &wall, error) &&
            kp_span_each(lists[0], read_entry, &regions, error) &&
            kp_span_each(lists[1], read_entry, &kernels, error);
  cJSON_Delete(totals);
  cJSON_Delete(top);
  if (ok) {
    finish(profile, wall, path, false);
  }
  return ok;
}
