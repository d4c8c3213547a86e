/* Each memory space: its peak, what was live then, and its use over time. */
#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/html/data.h"

enum { MAX_AT_PEAK = 500, LABEL_WIDTH = 160 };

typedef struct {
  const kp_page_content *page;
  double peak;
  const uint32_t *rows;
} at_peak_list;

static void describe_allocation(kp_record *record, size_t index, const void *context) {
  const at_peak_list *list = context;
  const kp_profile *profile = list->page->profile;
  uint32_t row = list->rows[index];
  kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
  double bytes = (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
  kp_field_text(record, "label", kp_label_shown(kp_text(profile, key.label), LABEL_WIDTH).text);
  kp_field_whole(record, "bytes", bytes);
  kp_field_percent(record, "share", 100 * bytes / list->peak);
  kp_field_whole(record, "count", kp_get_figure(profile, KP_ALLOC_AT_PEAK_COUNT, row));
  kp_field_path(record, "path", profile, key.node);
  kp_field_site(record, "site", list->page->sites, kp_get_text(profile, KP_ALLOC_SITE, row));
}

static void write_at_peak(kp_json *json, const kp_page_content *page, uint32_t space, double peak) {
  kp_sorted_rows live = kp_rows_in_space(page->profile, KP_ALLOC_AT_PEAK_BYTES, space);
  kp_check_memory(live.rows);
  kp_write_records(json, "atPeak", live.count < MAX_AT_PEAK ? live.count : MAX_AT_PEAK,
                   describe_allocation, &(at_peak_list){page, peak, live.rows});
  /* What does not fit gets one row, so that the list still adds up to the peak. */
  double bytes = 0;
  double count = 0;
  for (uint32_t i = MAX_AT_PEAK; i < live.count; i++) {
    bytes += kp_get_figure(page->profile, KP_ALLOC_AT_PEAK_BYTES, live.rows[i]);
    count += kp_get_figure(page->profile, KP_ALLOC_AT_PEAK_COUNT, live.rows[i]);
  }
  if (bytes > 0) {
    kp_record others = kp_record_of(json);
    kp_json_object(json, "others");
    kp_field_whole(&others, "bytes", bytes);
    kp_field_percent(&others, "share", 100 * bytes / peak);
    kp_field_whole(&others, "count", count);
    kp_json_end_object(json);
  }
  free(live.rows);
}

static void write_usage(kp_json *json, const kp_usage_series *series) {
  kp_json_object(json, "usage");
  kp_json_integer(json, "rank", series->rank);
  kp_json_array(json, "points");
  for (size_t i = 0; i < series->count; i++) {
    kp_json_array(json, NULL);
    kp_json_integer(json, NULL, series->points[i].time);
    kp_json_integer(json, NULL, series->points[i].bytes);
    kp_json_end_array(json);
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
}

static void write_space(kp_json *json, const kp_page_content *page, uint32_t row) {
  const kp_profile *profile = page->profile;
  const char *name = kp_space_name(profile, row);
  kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, row);
  kp_record space = kp_record_of(json);
  kp_json_object(json, NULL);
  kp_field_text(&space, "space", name);
  kp_field_highest(&space, "peak", "peakRank", &peak);
  kp_field_whole(&space, "meanPeak", kp_get_mean(profile, KP_SPACE_PEAK, row));
  kp_field_count(&space, "allocs", kp_get_mean(profile, KP_SPACE_ALLOCS, row));
  kp_field_whole(&space, "live",
                 kp_live_is_never_freed(profile) ? kp_get_mean(profile, KP_SPACE_LIVE_BYTES, row)
                                                 : NAN);
  write_at_peak(json, page, row, kp_stat_max(&peak));
  for (size_t i = 0; i < page->usage.count; i++) {
    if (strcmp(page->usage.series[i].space, name) == 0) {
      write_usage(json, &page->usage.series[i]);
    }
  }
  kp_json_end_object(json);
}

void kp_write_memory_data(kp_json *json, const kp_page_content *page) {
  kp_sorted_rows spaces = kp_rows_by_max(page->profile, KP_SPACE_PEAK);
  kp_check_memory(spaces.rows);
  kp_json_array(json, "memory");
  for (uint32_t i = 0; i < spaces.count; i++) {
    write_space(json, page, spaces.rows[i]);
  }
  kp_json_end_array(json);
  free(spaces.rows);
}
