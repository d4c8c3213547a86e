/* The report's "memory". */
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "kpreport/render/json/writing.h"

enum { MEMORY_LINE_DEPTH = 4 };

/* One of the lists that each space has. Its rows are sorted by space, as the spaces are. */
typedef struct {
  const char *key;
  kp_metric weight;
  uint32_t *rows;
  uint32_t passed;
} space_list;

static void write_item(kp_writing *out, kp_metric weight, uint32_t row) {
  kp_table table = kp_metrics[weight].table;
  kp_json_object(&out->json, NULL);
  kp_json_string(&out->json, "label", kp_row_label(out->profile, table, row));
  if (table == KP_TABLE_ALLOCS) {
    kp_write_place(out, kp_row_key(out->profile, table, row).node);
  }
  if (weight == KP_ALLOC_AT_PEAK_BYTES) {
    kp_json_integer(&out->json, "bytes", kp_get(out->profile, weight, row));
    kp_json_number(&out->json, "count", kp_get_figure(out->profile, KP_ALLOC_AT_PEAK_COUNT, row));
  } else {
    kp_write_cells(out, table, row);
  }
  if (weight == KP_ALLOC_BYTES) {
    kp_write_site(out, KP_ALLOC_SITE, row);
  }
  kp_json_end_object(&out->json);
}

static void write_list(kp_writing *out, space_list *list, const char *space) {
  const kp_profile *profile = out->profile;
  kp_table table = kp_metrics[list->weight].table;
  kp_json_array(&out->json, list->key);
  for (; list->passed < kp_row_count(profile, table); list->passed++) {
    uint32_t row = list->rows[list->passed];
    int order = strcmp(kp_text(profile, kp_row_key(profile, table, row).tag), space);
    if (order > 0) {
      break;
    }
    bool is_listed = list->weight != KP_ALLOC_AT_PEAK_BYTES || kp_get(profile, list->weight, row) ||
                     kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, row);
    if (order == 0 && is_listed) {
      write_item(out, list->weight, row);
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
  uint32_t *spaces = kp_report_order(profile, &out->tree, KP_TABLE_SPACES, KP_NO_METRIC);
  for (space_list *list = lists; list < lists + LISTS; list++) {
    list->rows = kp_report_order(profile, &out->tree, kp_metrics[list->weight].table, list->weight);
  }
  bool never_freed = kp_live_is_never_freed(profile);
  out->json.line_depth = MEMORY_LINE_DEPTH;
  kp_json_array(&out->json, "memory");
  for (uint32_t at = 0; at < kp_row_count(profile, KP_TABLE_SPACES); at++) {
    kp_stat live = kp_get_stat(profile, KP_SPACE_LIVE_BYTES, spaces[at]);
    live.unknown |= never_freed ? 0 : KP_UNKNOWN_ALL;
    kp_json_object(&out->json, NULL);
    kp_json_string(&out->json, "space", kp_space_name(profile, spaces[at]));
    out->json.line_depth = MEMORY_LINE_DEPTH - 1;
    kp_write_cells(out, KP_TABLE_SPACES, spaces[at]);
    kp_write_stat_object(out, "live_at_exit_bytes", live, 0);
    out->json.line_depth = MEMORY_LINE_DEPTH;
    for (size_t i = 0; i < LISTS; i++) {
      write_list(out, &lists[i], kp_space_name(profile, spaces[at]));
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
