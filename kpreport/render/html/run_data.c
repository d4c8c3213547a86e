/* The run as a whole: what it was, what to beware of, its totals, findings, and changes. */
#include <math.h>
#include <stdlib.h>

#include "analysis/run_facts.h"
#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/html/data.h"

enum { MAX_STOPS = 12, MAX_WARNINGS = 200, STOP_WIDTH = 120 };

static void write_text(kp_json *json, const char *key, const kp_profile *profile,
                       kp_metric metric) {
  kp_json_string(json, key, kp_get_text(profile, metric, 0));
}

static void write_identity(kp_json *json, const kp_profile *profile) {
  const kp_head *head = &profile->head;
  uint64_t timing = kp_get(profile, KP_RUN_TIMING, 0);
  kp_json_string(json, "id", head->run_id);
  kp_json_string(json, "started", head->started ? kp_iso_time(head->started).text : NULL);
  kp_json_integer(json, "ranks", head->run_ranks);
  kp_json_integer(json, "ranksPresent", head->ranks);
  kp_json_bool(json, "complete", kp_run_is_complete(profile));
  kp_json_string(json, "timing", timing == KP_TIMING_UNKNOWN ? NULL : kp_timing_name(timing));
  write_text(json, "program", profile, KP_RUN_PROGRAM);
  write_text(json, "filter", profile, KP_RUN_FILTER);
}

static void write_stops(kp_json *json, const kp_profile *profile) {
  kp_stops stops;
  kp_check_memory(kp_find_stops(profile, &stops));
  kp_json_integer(json, "stopCount", stops.count);
  kp_json_array(json, "stops");
  for (size_t i = 0; i < stops.count; i++) {
    /* The rank that held up the rest is in one of the smallest groups, which come last. */
    if (i == 0 || i + MAX_STOPS > stops.count) {
      kp_json_string(json, NULL, kp_stop_line(profile, &stops.items[i], STOP_WIDTH).text);
    }
  }
  kp_json_end_array(json);
  kp_stops_free(&stops);
}

static void write_pair(kp_json *json, const char *name, const char *text) {
  kp_json_array(json, NULL);
  kp_json_string(json, NULL, name);
  kp_json_string(json, NULL, text);
  kp_json_end_array(json);
}

static void write_warnings(kp_json *json, const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_WARNINGS);
  uint32_t *rows = kp_allocated(kp_warnings_in_order(profile));
  kp_json_integer(json, "warningCount", count);
  kp_json_array(json, "warnings");
  for (uint32_t i = 0; i < count && i < MAX_WARNINGS; i++) {
    char *message = kp_allocated(kp_warning_message(profile, rows[i]));
    write_pair(json, kp_text(profile, kp_row_key(profile, KP_TABLE_WARNINGS, rows[i]).tag),
               message);
    free(message);
  }
  kp_json_end_array(json);
  free(rows);
}

static void write_metadata(kp_json *json, const kp_profile *profile) {
  uint32_t *rows = kp_allocated(kp_metadata_in_order(profile));
  kp_json_array(json, "metadata");
  for (uint32_t i = 0; i < kp_row_count(profile, KP_TABLE_META); i++) {
    write_pair(json, kp_row_label(profile, KP_TABLE_META, rows[i]),
               kp_get_text(profile, KP_META_VALUE, rows[i]));
  }
  kp_json_end_array(json);
  free(rows);
}

static void write_run(kp_json *json, const kp_page_content *page) {
  const kp_profile *profile = page->profile;
  kp_json_object(json, "run");
  write_identity(json, profile);
  write_text(json, "command", profile, KP_RUN_COMMAND);
  write_text(json, "mpiLibrary", profile, KP_RUN_MPI_LIBRARY);
  write_text(json, "version", profile, KP_RUN_TOOL_VERSION);
  kp_json_string(json, "mpiCaveat", kp_mpi_caveat(profile));
  kp_json_string(json, "timingCaveat", kp_timing_caveat(profile));
  kp_json_bool(json, "damaged", kp_run_has_flag(profile, KP_RUN_DAMAGED));
  kp_json_bool(json, "readByRank", page->selection->by_rank);
  kp_json_object(json, "selection");
  kp_json_string(json, "focus", page->selection->given.focus);
  kp_json_string(json, "ignore", page->selection->given.ignore);
  kp_json_string(json, "ranks", page->selection->given.ranks);
  kp_json_end_object(json);
  write_stops(json, profile);
  write_warnings(json, profile);
  write_metadata(json, profile);
  kp_json_end_object(json);
}

static void write_totals(kp_json *json, const kp_profile *profile) {
  kp_shares shares;
  kp_check_memory(kp_shares_of_tree(&shares, profile));
  kp_stat busy = kp_rank_stat(profile, KP_RANK_GPU_BUSY);
  if (busy.sum == 0) {
    busy.unknown = KP_UNKNOWN_ALL;
  }
  kp_stat rss = kp_rank_stat(profile, KP_RANK_RSS_PEAK);
  if (rss.sum == 0) {
    rss.unknown = KP_UNKNOWN_ALL;
  }
  kp_record totals = kp_record_of(json);
  kp_json_object(json, "totals");
  kp_field_whole(&totals, "kernel", shares.kernels / profile->head.ranks);
  kp_field_whole(&totals, "mpi", shares.mpi / profile->head.ranks);
  kp_field_percent(&totals, "kernelShare", 100 * shares.kernels / shares.wall);
  kp_field_percent(&totals, "mpiShare", 100 * shares.mpi / shares.wall);
  kp_field_percent(&totals, "fenceShare", 100 * shares.fences / shares.wall);
  kp_field_percent(&totals, "otherShare", 100 * shares.other / shares.wall);
  kp_field_percent(&totals, "busyShare", busy.sum ? 100 * (double)busy.sum / shares.wall : NAN);
  kp_field_highest(&totals, "rss", "rssRank", &rss);
  kp_json_end_object(json);
}

static void describe_finding(kp_record *record, size_t index, const void *context) {
  const kp_page_content *page = context;
  const kp_finding *finding = &page->advice.findings.items[index];
  kp_field_text(record, "code", finding->code);
  kp_field_index(record, "node", page->places[finding->node]);
  kp_field_whole(record, "cost", finding->cost_ns);
  kp_field_whole(record, "maySaveMore", finding->may_save_more);
  kp_field_percent(record, "share", 100 * finding->cost_ns / kp_wall_ns(page->profile));
  kp_field_text(record, "evidence", finding->evidence);
  kp_field_text(record, "remedy", finding->remedy);
  kp_field_site(record, "site", page->sites, finding->site);
}

static void write_advice(kp_json *json, const kp_page_content *page) {
  kp_write_records(json, "findings", page->advice.findings.count, describe_finding, page);
  kp_json_array(json, "caveats");
  for (size_t i = 0; i < page->advice.findings.caveat_count; i++) {
    kp_json_string(json, NULL, page->advice.findings.caveats[i]);
  }
  kp_json_end_array(json);
  if (page->advice.nsight) {
    kp_json_object(json, "gpuKernel");
    kp_json_integer(json, "node", page->places[page->advice.gpu_kernel]);
    kp_json_string(json, "command", page->advice.nsight);
    kp_json_end_object(json);
  }
}

static void describe_change(kp_record *record, size_t index, const void *context) {
  const kp_page_content *page = context;
  const kp_path_change *change = &page->changes.items[index];
  bool gone = change->node == KP_NONE;
  kp_field_index(record, "node", gone ? KP_NONE : page->places[change->node]);
  kp_field_path(record, "path", gone ? page->base : page->profile,
                gone ? change->base_node : change->node);
  kp_field_text(record, "figure", change->metric == KP_NODE_GPU_SELF ? "GPU time" : "host time");
  kp_field_whole(record, "base", change->base_node == KP_NONE ? NAN : change->base_ns);
  kp_field_whole(record, "now", gone ? NAN : change->now_ns);
  kp_field_whole(record, "difference", change->now_ns - change->base_ns);
  kp_field_percent(record, "change", kp_percent_change(change->base_ns, change->now_ns));
}

void kp_write_run_data(kp_json *json, const kp_page_content *page) {
  write_advice(json, page);
  write_run(json, page);
  write_totals(json, page->profile);
  if (page->base) {
    kp_json_object(json, "base");
    write_identity(json, page->base);
    kp_write_records(json, "changes", page->changes.count, describe_change, page);
    kp_json_end_object(json);
  }
}
