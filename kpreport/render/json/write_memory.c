/* The report's "memory". */
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/render/json/writing.h"

enum { MEMORY_LINE_DEPTH = 4 };

/* One of the lists that each space has. Its rows are sorted by space, as the spaces are. */
typedef struct {
  const char *key;
  kp_metric weight;
  kp_sorted_row *rows;
  size_t written;
} space_list;

static void write_item(kp_writing *out, kp_metric weight, const kp_sorted_row *at) {
  kp_table table = kp_metrics[weight].table;
  kp_json_object(&out->json, NULL);
  kp_json_string(&out->json, "label", at->label);
  if (table == KP_TABLE_ALLOCS) {
    kp_write_place(out, kp_row_key(out->profile, table, at->row).node);
  }
  if (weight == KP_ALLOC_AT_PEAK_BYTES) {
    kp_json_integer(&out->json, "bytes", kp_get(out->profile, weight, at->row));
    kp_json_number(&out->json, "count",
                   kp_get_figure(out->profile, KP_ALLOC_AT_PEAK_COUNT, at->row));
  } else {
    kp_write_cells(out, table, at->row);
  }
  if (weight == KP_ALLOC_BYTES) {
    kp_write_site(out, KP_ALLOC_SITE, at->row);
  }
  kp_json_end_object(&out->json);
}

static void write_list(kp_writing *out, space_list *list, const char *space) {
  kp_json_array(&out->json, list->key);
  for (const kp_sorted_row *at = list->rows + list->written;
       at->row != KP_NONE && strcmp(at->group, space) <= 0; at++, list->written++) {
    bool is_listed = list->weight != KP_ALLOC_AT_PEAK_BYTES || at->weight ||
                     kp_get(out->profile, KP_ALLOC_AT_PEAK_COUNT, at->row);
    if (at->group == space && is_listed) {
      write_item(out, list->weight, at);
    }
  }
  kp_json_end_array(&out->json);
}

void kp_write_memory(kp_writing *out) {
  space_list lists[] = {{.key = "at_peak", .weight = KP_ALLOC_AT_PEAK_BYTES},
                        {.key = "allocations", .weight = KP_ALLOC_BYTES},
                        {.key = "labels", .weight = KP_ALLOC_LABEL_BYTES}};
  enum { LISTS = sizeof lists / sizeof *lists };
  const kp_profile *profile = out->profile;
  kp_sorted_row *spaces = kp_sort_rows(profile, &out->tree, KP_TABLE_SPACES, KP_NO_METRIC);
  for (space_list *list = lists; list < lists + LISTS; list++) {
    list->rows = kp_sort_rows(profile, &out->tree, kp_metrics[list->weight].table, list->weight);
  }
  bool never_freed = kp_live_is_never_freed(profile);
  out->json.line_depth = MEMORY_LINE_DEPTH;
  kp_json_array(&out->json, "memory");
  for (const kp_sorted_row *space = spaces; space->row != KP_NONE; space++) {
    kp_stat live = kp_get_stat(profile, KP_SPACE_LIVE_BYTES, space->row);
    live.unknown |= never_freed ? 0 : KP_UNKNOWN_ALL;
    kp_json_object(&out->json, NULL);
    kp_json_string(&out->json, "space", space->group);
    out->json.line_depth = MEMORY_LINE_DEPTH - 1;
    kp_write_cells(out, KP_TABLE_SPACES, space->row);
    kp_write_stat_object(out, "live_at_exit_bytes", live, 0);
    out->json.line_depth = MEMORY_LINE_DEPTH;
    for (size_t i = 0; i < LISTS; i++) {
      write_list(out, &lists[i], space->group);
    }
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  out->json.line_depth = KP_LINE_DEPTH;
  for (size_t i = 0; i < LISTS; i++) {
    free(lists[i].rows);
  }
  free(spaces);
}
