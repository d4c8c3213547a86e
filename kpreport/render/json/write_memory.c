/* The report's "memory". */
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/render/json/writing.h"

enum { MEMORY_LINE_DEPTH = 4 };

static void write_at_peak(kp_writing *out, uint32_t row) {
  kp_write_place(out, kp_row_key(out->profile, KP_TABLE_ALLOCS, row).node);
  kp_json_integer(&out->json, "bytes", kp_get(out->profile, KP_ALLOC_AT_PEAK_BYTES, row));
  kp_json_number(&out->json, "count",
                 kp_if_known(out->profile, KP_ALLOC_AT_PEAK_COUNT,
                             (double)kp_get(out->profile, KP_ALLOC_AT_PEAK_COUNT, row)));
}

static void write_allocation(kp_writing *out, uint32_t row) {
  kp_write_place(out, kp_row_key(out->profile, KP_TABLE_ALLOCS, row).node);
  kp_json_fields(&out->json, out->profile, KP_TABLE_ALLOCS, row);
  kp_write_site(out, KP_ALLOC_SITE, row);
}

static void write_view(kp_writing *out, uint32_t row) {
  kp_json_fields(&out->json, out->profile, KP_TABLE_ALLOC_LABELS, row);
}

static bool is_listed(const kp_profile *profile, kp_metric weight, const kp_sorted_row *at) {
  return weight != KP_ALLOC_AT_PEAK_BYTES || at->weight ||
         kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, at->row);
}

void kp_write_memory(kp_writing *out) {
  static const struct {
    const char *key;
    kp_metric weight;
    void (*write)(kp_writing *, uint32_t);
  } lists[] = {{"at_peak", KP_ALLOC_AT_PEAK_BYTES, write_at_peak},
               {"allocations", KP_ALLOC_BYTES, write_allocation},
               {"labels", KP_ALLOC_LABEL_BYTES, write_view}};
  enum { LISTS = sizeof lists / sizeof *lists };
  const kp_profile *profile = out->profile;
  kp_sorted_row *spaces = kp_sort_rows(out->profile, &out->tree, KP_TABLE_SPACES, KP_NO_METRIC);
  kp_sorted_row *rows[LISTS];
  const kp_sorted_row *next[LISTS];
  for (size_t i = 0; i < LISTS; i++) {
    next[i] = rows[i] =
        kp_sort_rows(out->profile, &out->tree, kp_metrics[lists[i].weight].table, lists[i].weight);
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
    kp_json_fields(&out->json, profile, KP_TABLE_SPACES, space->row);
    kp_json_stat(&out->json, "live_at_exit_bytes", live, profile->head.ranks, 0);
    out->json.line_depth = MEMORY_LINE_DEPTH;
    for (size_t i = 0; i < LISTS; i++) {
      kp_json_array(&out->json, lists[i].key);
      for (; next[i]->row != KP_NONE && strcmp(next[i]->group, space->group) <= 0; next[i]++) {
        if (next[i]->group == space->group && is_listed(profile, lists[i].weight, next[i])) {
          kp_json_object(&out->json, NULL);
          kp_json_string(&out->json, "label", next[i]->label);
          lists[i].write(out, next[i]->row);
          kp_json_end_object(&out->json);
        }
      }
      kp_json_end_array(&out->json);
    }
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  out->json.line_depth = KP_LINE_DEPTH;
  for (size_t i = 0; i < LISTS; i++) {
    free(rows[i]);
  }
  free(spaces);
}
