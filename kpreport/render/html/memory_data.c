/* Each memory space: its peak, what was live then, and its use over time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "analysis/run_facts.h"
#include "formats/model/label.h"
#include "kpreport/render/html/data.h"

enum { MAX_AT_PEAK = 500, LABEL_WIDTH = 160 };

typedef struct {
  const kp_html_report *report;
  double peak;
  uint32_t rows[MAX_AT_PEAK];
  uint32_t count;
  /* What did not fit, so that the list still adds up to the peak. */
  double other_bytes;
  double other_count;
} at_peak_list;

static double live_count(const kp_profile *profile, uint32_t row) {
  return profile->unknown[KP_ALLOC_AT_PEAK_COUNT]
             ? NAN
             : (double)kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, row);
}

static void describe_allocation(kp_record *record, size_t index, const void *context) {
  const at_peak_list *list = context;
  const kp_profile *profile = list->report->profile;
  uint32_t row = list->rows[index];
  kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
  double bytes = (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
  kp_field_text(record, "label", kp_label_shown(kp_text(profile, key.label), LABEL_WIDTH).text);
  kp_field_whole(record, "bytes", bytes);
  kp_field_percent(record, "share", 100 * bytes / list->peak);
  kp_field_whole(record, "count", live_count(profile, row));
  kp_field_path(record, "path", profile, key.node);
  kp_field_site(record, "site", list->report->sites, kp_get_text(profile, KP_ALLOC_SITE, row));
}

static void write_at_peak(kp_json *json, const kp_html_report *report, kp_ranking allocations,
                          uint32_t space, double peak) {
  const kp_profile *profile = report->profile;
  at_peak_list list = {.report = report, .peak = peak};
  for (uint32_t i = 0; i < allocations.count; i++) {
    uint32_t row = allocations.rows[i];
    if (kp_row_key(profile, KP_TABLE_ALLOCS, row).tag != space) {
      continue;
    }
    if (list.count < MAX_AT_PEAK) {
      list.rows[list.count++] = row;
    } else {
      list.other_bytes += (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
      list.other_count += live_count(profile, row);
    }
  }
  kp_write_records(json, "atPeak", list.count, describe_allocation, &list);
  if (list.other_bytes > 0) {
    kp_record others = kp_record_of(json);
    kp_json_object(json, "others");
    kp_field_whole(&others, "bytes", list.other_bytes);
    kp_field_percent(&others, "share", 100 * list.other_bytes / peak);
    kp_field_whole(&others, "count", list.other_count);
    kp_json_end_object(json);
  }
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

static void write_space(kp_json *json, const kp_html_report *report, kp_ranking allocations,
                        uint32_t row) {
  const kp_profile *profile = report->profile;
  const char *name = kp_space_name(profile, row);
  uint32_t ranks = profile->head.ranks;
  kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, row);
  kp_stat allocs = kp_get_stat(profile, KP_SPACE_ALLOCS, row);
  kp_stat live = kp_get_stat(profile, KP_SPACE_LIVE_BYTES, row);
  kp_record space = kp_record_of(json);
  kp_json_object(json, NULL);
  kp_field_text(&space, "space", name);
  kp_field_highest(&space, "peak", "peakRank", &peak);
  kp_field_whole(&space, "meanPeak", kp_stat_mean(&peak, ranks));
  kp_field_count(&space, "allocs", kp_stat_mean(&allocs, ranks));
  kp_field_whole(&space, "live",
                 kp_live_is_never_freed(profile) ? kp_stat_mean(&live, ranks) : NAN);
  write_at_peak(json, report, allocations, kp_row_key(profile, KP_TABLE_SPACES, row).tag,
                kp_stat_max(&peak));
  for (size_t i = 0; i < report->usage.count; i++) {
    if (strcmp(report->usage.series[i].space, name) == 0 && report->usage.series[i].count > 0) {
      write_usage(json, &report->usage.series[i]);
    }
  }
  kp_json_end_object(json);
}

bool kp_write_memory_data(kp_json *json, const kp_html_report *report) {
  kp_ranking spaces = kp_rank_by_max(report->profile, KP_SPACE_PEAK);
  kp_ranking allocations = kp_rank_by_max(report->profile, KP_ALLOC_AT_PEAK_BYTES);
  bool ok = spaces.rows && allocations.rows;
  kp_json_array(json, "memory");
  for (uint32_t i = 0; ok && i < spaces.count; i++) {
    write_space(json, report, allocations, spaces.rows[i]);
  }
  kp_json_end_array(json);
  free(spaces.rows);
  free(allocations.rows);
  return ok;
}
