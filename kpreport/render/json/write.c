#include "kpreport/render/json/write.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/roofline/counters.h"
#include "kpreport/render/json/write_functions.h"
#include "kpreport/render/json/write_path.h"
#include "kpreport/render/json/writing.h"

static void write_metadata(kp_writing *out) {
  uint32_t *rows = kp_allocated(kp_metadata_in_order(out->profile));
  kp_json_object(&out->json, "metadata");
  for (uint32_t i = 0; i < kp_row_count(out->profile, KP_TABLE_META); i++) {
    kp_json_string(&out->json, kp_row_label(out->profile, KP_TABLE_META, rows[i]),
                   kp_get_text(out->profile, KP_META_VALUE, rows[i]));
  }
  kp_json_end_object(&out->json);
  free(rows);
}

static void write_unfinished(kp_writing *out) {
  kp_json_array(&out->json, "unfinished");
  for (uint32_t i = 0; i < kp_row_count(out->profile, KP_TABLE_RANKS); i++) {
    uint64_t state = kp_get(out->profile, KP_RANK_STATE, out->ranks[i]);
    kp_key key = kp_row_key(out->profile, KP_TABLE_RANKS, out->ranks[i]);
    if (state != KP_STATE_COMPLETE) {
      kp_json_object(&out->json, NULL);
      kp_json_integer(&out->json, "rank", key.tag);
      kp_json_string(&out->json, "reason", kp_state_name(state));
      kp_write_place(out, key.node);
      kp_json_end_object(&out->json);
    }
  }
  kp_json_end_array(&out->json);
}

/* Without this list, a figure that the source lacks would read back as 0. */
static void write_unknown_metrics(kp_writing *out) {
  if (!memchr(out->profile->unknown, true, sizeof out->profile->unknown)) {
    return;
  }
  kp_json_array(&out->json, "unknown");
  for (kp_metric metric = KP_NO_METRIC + 1; metric < KP_METRIC_COUNT; metric++) {
    char name[KP_MAX_METRIC_NAME + 1] = "";
    for (size_t i = 0; kp_metric_symbol(metric)[i]; i++) {
      name[i] = (char)tolower(kp_metric_symbol(metric)[i]);
    }
    if (out->profile->unknown[metric]) {
      kp_json_string(&out->json, NULL, name);
    }
  }
  kp_json_end_array(&out->json);
}

static void write_run(kp_writing *out) {
  const kp_profile *profile = out->profile;
  const kp_head *head = &profile->head;
  kp_json *json = &out->json;
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  kp_figure started = kp_iso_time(head->started);
  kp_json_object(json, "run");
  kp_json_string(json, "id", head->run_id);
  kp_json_string(json, "started", head->started ? started.text : NULL);
  kp_json_number(json, "ranks", head->run_ranks ? (double)head->run_ranks : NAN);
  kp_json_number(json, "ranks_present", head->run_ranks ? (double)head->ranks : NAN);
  kp_json_bool(json, "complete", kp_run_is_complete(profile));
  kp_write_cells(out, KP_TABLE_RUN, 0);
  for (const kp_root_field *field = kp_root_fields; field->key; field++) {
    kp_write_cell(out, field->key, field->metric, KP_ROOT);
  }
  if (kp_described_metrics(&profile->schema, KP_TABLE_NODES, (kp_metric[KP_MAX_COLUMNS]){0}) > 0) {
    kp_json_object(json, "root");
    kp_write_described_cells(out, KP_TABLE_NODES, KP_ROOT);
    kp_json_end_object(json);
  }
  kp_write_stat_object(out, "rss_peak_bytes", kp_rank_stat(profile, KP_RANK_RSS_PEAK), 0);
  write_metadata(out);
  kp_json_string(json, "timing", kp_timing_name(kp_get(profile, KP_RUN_TIMING, 0)));
  kp_json_string(json, "filter", *filter ? filter : NULL);
  write_unfinished(out);
  write_unknown_metrics(out);
  kp_json_end_object(json);
}

static void write_ranks(kp_writing *out) {
  kp_json_array(&out->json, "ranks");
  for (uint32_t i = 0; i < kp_row_count(out->profile, KP_TABLE_RANKS); i++) {
    kp_key key = kp_row_key(out->profile, KP_TABLE_RANKS, out->ranks[i]);
    kp_json_object(&out->json, NULL);
    kp_json_integer(&out->json, "rank", key.tag);
    kp_json_string(&out->json, "host", key.label ? kp_text(out->profile, key.label) : NULL);
    kp_write_cells(out, KP_TABLE_RANKS, out->ranks[i]);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
}

static void write_call_times(kp_writing *out, uint32_t node) {
  const kp_profile *profile = out->profile;
  kp_stat calls = kp_get_stat(profile, KP_NODE_CALLS, node);
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  double shortest = kp_get_figure(profile, KP_NODE_CALL_MIN, node);
  double longest = kp_get_figure(profile, KP_NODE_CALL_MAX, node);
  kp_u128 squares = kp_get_squares(profile, KP_NODE_CALL_SQUARES, node);
  double deviation = kp_deviation(time.sum, squares, calls.sum);
  /* A region that a filter has cut down, or whose only call had not ended. */
  if (squares == KP_U128_MAX || (longest == 0 && time.sum > 0)) {
    shortest = longest = deviation = NAN;
  }
  if ((calls.unknown | time.unknown) & KP_UNKNOWN_MEAN || profile->unknown[KP_NODE_CALL_SQUARES]) {
    deviation = NAN;
  }
  kp_json_object(&out->json, "call_s");
  kp_json_seconds(&out->json, "min", shortest);
  kp_json_seconds(&out->json, "max", longest);
  kp_json_seconds(&out->json, "stddev", deviation);
  kp_json_end_object(&out->json);
}

/* The rows of KP_TABLE_NODE_SPACES, in the order of their nodes, and how many have been passed. */
typedef struct {
  uint32_t *rows;
  uint32_t passed;
} peak_list;

static bool next_peak_is_of(const kp_profile *profile, const peak_list *peaks, uint32_t node) {
  return peaks->passed < kp_row_count(profile, KP_TABLE_NODE_SPACES) &&
         kp_row_key(profile, KP_TABLE_NODE_SPACES, peaks->rows[peaks->passed]).node == node;
}

static void write_peaks(kp_writing *out, peak_list *peaks, uint32_t node) {
  const kp_profile *profile = out->profile;
  if (next_peak_is_of(profile, peaks, node)) {
    kp_json_object(&out->json, "peak_bytes");
    while (next_peak_is_of(profile, peaks, node)) {
      uint32_t row = peaks->rows[peaks->passed++];
      const char *space = kp_text(profile, kp_row_key(profile, KP_TABLE_NODE_SPACES, row).tag);
      kp_write_stat_object(out, space, kp_get_stat(profile, KP_NODE_SPACE_PEAK, row), 0);
    }
    kp_json_end_object(&out->json);
  }
}

static void write_counters(kp_writing *out, const kp_counters *counters, uint32_t node) {
  if (counters->event_count == 0) {
    return;
  }
  kp_json_object(&out->json, "counters");
  for (uint32_t i = 0; i < counters->event_count; i++) {
    kp_write_stat_object(out, counters->events[i].name,
                         kp_get_stat(out->profile, counters->events[i].of_node, node), 0);
  }
  kp_json_end_object(&out->json);
}

static void write_nodes(kp_writing *out) {
  kp_counters counters = kp_counters_of(out->profile);
  peak_list peaks = {kp_report_order(out->profile, &out->tree, KP_TABLE_NODE_SPACES, KP_NO_METRIC),
                     0};
  while (next_peak_is_of(out->profile, &peaks, KP_ROOT)) {
    peaks.passed++; /* The root's are those of "memory". */
  }
  kp_json_array(&out->json, "nodes");
  for (uint32_t position = 1; position < out->tree.count && !ferror(out->json.out); position++) {
    uint32_t node = out->tree.order[position];
    kp_json_object(&out->json, NULL);
    kp_write_id(out, "id", node);
    kp_write_id(out, "parent", kp_node_parent(out->profile, node));
    kp_json_path(&out->json, out->profile, node);
    kp_json_string(&out->json, "kind", kp_kind_name(kp_node_kind(out->profile, node)));
    kp_write_cells(out, KP_TABLE_NODES, node);
    write_call_times(out, node);
    write_peaks(out, &peaks, node);
    write_counters(out, &counters, node);
    kp_write_site(out, KP_NODE_SITE, node);
    kp_write_node_sites(out, node);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  free(peaks.rows);
}

static void write_warnings(kp_writing *out) {
  const kp_profile *profile = out->profile;
  uint32_t *rows = kp_allocated(kp_warnings_in_order(profile));
  kp_json_array(&out->json, "warnings");
  for (uint32_t i = 0; i < kp_row_count(profile, KP_TABLE_WARNINGS); i++) {
    kp_key key = kp_row_key(profile, KP_TABLE_WARNINGS, rows[i]);
    char *message = kp_allocated(kp_warning_message(profile, rows[i]));
    kp_json_object(&out->json, NULL);
    kp_json_string(&out->json, "code", kp_text(profile, key.tag));
    kp_json_string(&out->json, "message", message);
    if (strcmp(message, kp_text(profile, key.label)) != 0) {
      kp_json_string(&out->json, "text", kp_text(profile, key.label));
      kp_write_place(out, key.node);
      kp_write_cells(out, KP_TABLE_WARNINGS, rows[i]);
    }
    kp_json_end_object(&out->json);
    free(message);
  }
  kp_json_end_array(&out->json);
  free(rows);
}

void kp_report_write(FILE *file, const kp_profile *profile) {
  kp_writing out = {.json = {.out = file, .line_depth = KP_LINE_DEPTH},
                    .profile = profile,
                    .sites = kp_sites_open(profile),
                    .ranks = kp_allocated(kp_ranks_in_order(profile))};
  out.lines = kp_node_lines_of(profile, out.sites);
  kp_check_memory(kp_tree_build(&out.tree, profile));
  kp_json_object(&out.json, NULL);
  kp_json_string(&out.json, "format", KP_REPORT_FORMAT);
  kp_json_integer(&out.json, "version", KP_REPORT_VERSION);
  kp_write_descriptions(&out);
  write_run(&out);
  write_ranks(&out);
  write_nodes(&out);
  kp_write_list(&out, "kernels", KP_TABLE_LABELS, KP_LABEL_TIME);
  kp_write_list(&out, "sections", KP_TABLE_SECTIONS, KP_SECTION_TIME);
  kp_write_functions(&out);
  kp_write_memory(&out);
  kp_write_waits(&out);
  kp_write_described_tables(&out);
  kp_json_frames(&out.json, out.sites);
  write_warnings(&out);
  kp_json_end_object(&out.json);
  kp_tree_free(&out.tree);
  kp_sites_close(out.sites);
  free(out.lines.items);
  free(out.ranks);
}
