/* The trees, and their labels, each written once. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/shares.h"
#include "formats/base/units.h"
#include "formats/base/utf8.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/metrics.h"
#include "kpreport/query/views/sampled_rows.h"
#include "kpreport/render/html/data.h"

enum { SHORT_WIDTH = 80, MOST_LINES = 6, MIN_LABEL_BYTES = 128, ALL_LABEL_BYTES = 2 << 20 };

typedef struct {
  kp_string_table texts;
  bool *is_function; /* by text: only rows of functions have it */
  size_t limit;      /* a label's bytes that are kept */
} label_list;

typedef struct {
  const kp_page_content *page;
  const kp_profile *profile; /* whose nodes the rows are */
  const kp_listing *listing;
  const label_list *labels;
  kp_metric_list metrics;
} tree;

static void list_labels(label_list *labels, const kp_listing *listing) {
  for (uint32_t i = 0; i < listing->count; i++) {
    const kp_outline_row *row = listing->items[i].row;
    uint32_t known = labels->texts.count;
    uint32_t id = kp_strings_intern(&labels->texts, kp_string_key(row->label, strlen(row->label)));
    kp_check_memory(id != KP_NONE);
    if (id == known) {
      labels->is_function = kp_xgrow(labels->is_function, id, sizeof(bool));
      labels->is_function[id] = true;
    }
    labels->is_function[id] &= row->kind == KP_ROW_FUNCTION || row->kind == KP_ROW_LIBRARY;
  }
}

static size_t bytes_kept(const label_list *labels) {
  size_t bytes = 0;
  for (uint32_t i = 0; i < labels->texts.count; i++) {
    bytes += strnlen(labels->texts.items[i].text, labels->limit);
  }
  return bytes;
}

static void describe_label(kp_record *record, size_t index, const void *context) {
  const label_list *labels = context;
  const char *text = labels->texts.items[index].text;
  size_t length = strlen(text);
  size_t kept = kp_utf8_cut(text, length, labels->limit);
  kp_shown_label shortened = labels->is_function[index] ? kp_function_shown(text, SHORT_WIDTH)
                                                        : kp_label_shown(text, SHORT_WIDTH);
  char *whole = kp_xasprintf("%.*s%s", (int)kept, text, kept < length ? "..." : "");
  kp_field_text(record, "short", shortened.text);
  kp_field_text(record, "whole", length && strcmp(shortened.text, text) ? whole : NULL);
  free(whole);
}

static void describe_gpu(kp_record *record, const tree *from, const kp_outline_row *row) {
  uint32_t ranks = from->page->profile->head.ranks;
  const kp_stat *all = &from->page->top_down.rows[KP_OUTLINE_MAIN].gpu;
  kp_field_whole(record, "gpu", kp_stat_mean(&row->gpu, ranks));
  kp_field_percent(record, "gpuShare", 100 * kp_stat_mean(&row->gpu, 1) / kp_stat_mean(all, 1));
  kp_field_percent(
      record, "gpuError",
      row->gpu_error_ns > 0 ? ceil(1000 * row->gpu_error_ns / (double)row->gpu.sum) / 10 : NAN);
  kp_field_highest(record, "gpuMax", "gpuMaxRank", &row->gpu);
  kp_field_percent(record, "gpuImbalance", kp_stat_imbalance_pct(&row->gpu, ranks));
}

static void describe_row(kp_record *record, size_t index, const void *context) {
  const tree *from = context;
  const kp_profile *profile = from->profile;
  const kp_listed *item = &from->listing->items[index];
  const kp_outline_row *row = item->row;
  uint32_t ranks = profile->head.ranks;
  double mean = kp_stat_mean(&row->time, ranks);
  double overhead = kp_overhead_to_note(profile, row->tool_ns, (double)row->time.sum);
  kp_field_index(record, "parent", item->parent);
  kp_field_index(
      record, "label",
      kp_strings_find(&from->labels->texts, kp_string_key(row->label, strlen(row->label))));
  kp_field_index(record, "kind", row->kind);
  kp_field_count(record, "calls", row->kind == KP_KIND_ROOT ? NAN : row->calls / ranks);
  kp_field_whole(record, "time", mean);
  kp_field_percent(record, "share", 100 * mean / kp_wall_ns(profile));
  kp_field_highest(record, "max", "maxRank", &row->time);
  kp_field_percent(record, "imbalance", kp_stat_imbalance_pct(&row->time, ranks));
  kp_field_percent(record, "overhead", overhead > 0 ? 100 * overhead : NAN);
  if (from->page->top_down.device_timed) {
    describe_gpu(record, from, row);
  }
}

static void describe_change(kp_record *record, const char *base_name, const char *change_name,
                            const kp_page_content *page, kp_metric metric, uint32_t node) {
  double before = NAN;
  double change = NAN;
  if (node != KP_NONE && page->changes.base_nodes[node] != KP_NONE) {
    before = kp_get_max(page->base, metric, page->changes.base_nodes[node]);
    change = kp_percent_change(before, kp_get_max(page->profile, metric, node));
  }
  kp_field_whole(record, base_name, before);
  kp_field_percent(record, change_name, change);
}

/* A filter that cuts into a region leaves the lengths of its calls unknown. */
static double call_length(const kp_profile *profile, kp_metric metric, uint32_t node) {
  bool known = !profile->unknown[metric] && kp_get(profile, KP_NODE_CALL_MAX, node) > 0 &&
               kp_get_squares(profile, KP_NODE_CALL_SQUARES, node) != KP_U128_MAX;
  return known ? (double)kp_get(profile, metric, node) : NAN;
}

/* For a node that several lines call: one line of text for each of the costliest. */
static void describe_lines(kp_record *record, const kp_page_content *page, uint32_t node) {
  kp_node_lines lines = kp_lines_of_node(page->lines, node);
  uint32_t ranks = page->profile->head.ranks;
  kp_line text = {""};
  for (uint32_t i = 0; lines.count > 1 && i < lines.count && i < MOST_LINES; i++) {
    const kp_node_line *line = &lines.items[i];
    kp_line_add(&text, "%s%s: %s%s, calls: %s", i ? "\n" : "",
                kp_name_of_site(line->site.function ? &line->site : NULL).text,
                line->is_estimated ? "about " : "",
                kp_duration(kp_stat_mean(&line->time, ranks)).text,
                kp_count(kp_stat_mean(&line->calls, ranks)).text);
  }
  if (lines.count > MOST_LINES) {
    kp_line_add(&text, "\nand %u more", lines.count - MOST_LINES);
  }
  kp_field_text(record, "lines", text.text[0] ? text.text : NULL);
}

static void describe_node(kp_record *record, size_t index, const void *context) {
  const tree *from = context;
  const kp_page_content *page = from->page;
  const kp_profile *profile = from->profile;
  const kp_outline_row *row = from->listing->items[index].row;
  uint32_t node = row->node;
  bool is_recorded = profile != page->by_calls && row->kind < KP_KIND_COUNT;
  uint32_t recorded = is_recorded ? node : KP_NONE;
  describe_row(record, index, context);
  kp_field_whole(record, "self", kp_get_mean(profile, KP_NODE_SELF, node));
  kp_field_whole(record, "min", kp_stat_min(&row->time));
  kp_field_index(record, "minRank",
                 row->time.unknown & KP_UNKNOWN_MIN_RANK ? KP_NONE : row->time.min_rank);
  kp_field_whole(record, "callMin", call_length(profile, KP_NODE_CALL_MIN, node));
  kp_field_whole(record, "callMax", call_length(profile, KP_NODE_CALL_MAX, node));
  kp_field_percent(record, "kernelShare", 100 * row->kokkos_ns / (double)row->time.sum);
  kp_field_percent(record, "mpiShare", 100 * row->mpi_ns / (double)row->time.sum);
  for (uint32_t i = 0; i < from->metrics.count; i++) {
    char name[32];
    snprintf(name, sizeof name, "metric%u", i);
    kp_field_count(record, name, kp_shown_value(profile, from->metrics.items[i], node));
  }
  kp_field_index(record, "launchOnly",
                 !!(kp_get(profile, KP_NODE_FLAGS, node) & KP_NODE_LAUNCH_ONLY));
  kp_field_site(record, "site", page->sites, kp_get_text(profile, KP_NODE_SITE, node));
  if (page->lines.count > 0) {
    describe_lines(record, page, recorded);
  }
  if (page->base) {
    kp_field_index(record, "added", is_recorded && page->changes.base_nodes[node] == KP_NONE);
    describe_change(record, "baseMax", "change", page, KP_NODE_TIME, recorded);
  }
  if (page->base && page->top_down.device_timed) {
    describe_change(record, "baseGpuMax", "gpuChange", page, KP_NODE_GPU, recorded);
  }
}

static void describe_metric(kp_record *record, size_t index, const void *context) {
  /* The functions of assets/shared/format.js. */
  static const char *const formats[] = {[KP_UNIT_COUNT] = "count",
                                        [KP_UNIT_NS] = "duration",
                                        [KP_UNIT_PS] = "duration",
                                        [KP_UNIT_BYTES] = "size"};
  const tree *from = context;
  const kp_metric_info *info = kp_metric_of(from->profile, from->metrics.items[index]);
  kp_field_text(record, "name", info->name);
  kp_field_text(record, "format", formats[info->unit]);
}

static void write_tree(kp_json *json, const char *key, const tree *from, kp_describe *describe) {
  kp_json_object(json, key);
  kp_json_integer(json, "omitted", from->listing->omitted);
  kp_write_records(json, "nodes", from->listing->count, describe, from);
  kp_json_end_object(json);
}

static void write_names(kp_json *json) {
  kp_json_string(json, "outsideLabel", KP_OUTSIDE_LABEL);
  kp_json_string(json, "otherThreadsLabel", KP_OTHER_THREADS_LABEL);
  kp_json_array(json, "kinds");
  for (uint32_t kind = 0; kind < KP_ROW_KIND_COUNT; kind++) {
    kp_json_string(json, NULL, kp_row_kind_name(kind));
  }
  kp_json_end_array(json);
}

void kp_write_tree_data(kp_json *json, const kp_page_content *page) {
  const kp_profile *profile = page->profile;
  label_list labels = {.limit = KP_MAX_STRING};
  list_labels(&labels, &page->top_down_rows);
  list_labels(&labels, &page->bottom_up_rows);
  list_labels(&labels, &page->call_rows);
  while (labels.limit > MIN_LABEL_BYTES && bytes_kept(&labels) > ALL_LABEL_BYTES) {
    labels.limit /= 2;
  }
  write_names(json);
  kp_write_records(json, "labels", labels.texts.count, describe_label, &labels);
  const kp_profile *shown = page->by_regions ? page->by_regions : profile;
  kp_metric_list built_in = {{KP_NODE_BYTES, KP_NODE_ALLOCS}, 2};
  tree top_down = {page, shown, &page->top_down_rows, &labels,
                   kp_with_described_metrics(built_in, shown, KP_TABLE_NODES)};
  kp_write_records(json, "metrics", top_down.metrics.count, describe_metric, &top_down);
  write_tree(json, "topDown", &top_down, describe_node);
  write_tree(json, "bottomUp", &(tree){page, profile, &page->bottom_up_rows, .labels = &labels},
             describe_row);
  if (page->by_calls) {
    write_tree(json, "byCalls", &(tree){page, page->by_calls, &page->call_rows, .labels = &labels},
               describe_node);
  }
  kp_json_string(json, "unexplained", page->advice.findings.unexplained);
  kp_strings_free(&labels.texts);
  free(labels.is_function);
}
