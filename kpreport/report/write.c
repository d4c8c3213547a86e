#include "kpreport/report/write.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/run_facts.h"
#include "kpreport/report/order.h"
#include "kpreport/report/write_fields.h"
#include "kpreport/sites/sites.h"

/* Members down to this depth get a line each: one line a node, so that reports diff well. */
enum { LINE_DEPTH = 2, MEMORY_LINE_DEPTH = 4 };

typedef struct {
  kp_json json;
  const kp_profile *profile;
  kp_tree tree;
  kp_sites *sites;
  uint32_t *ranks;
  bool failed;
} writing;

static const kp_sorted_row no_rows = {.row = KP_NONE};

static const kp_sorted_row *sorted(writing *out, kp_table table, kp_metric weight) {
  const kp_sorted_row *rows = kp_sort_rows(out->profile, &out->tree, table, weight);
  out->failed |= !rows;
  return rows ? rows : &no_rows;
}

static void release(const kp_sorted_row *rows) {
  if (rows != &no_rows) {
    free((void *)rows);
  }
}

/* The root is not in the list of nodes. */
static void write_id(writing *out, const char *key, uint32_t node) {
  kp_json_number(&out->json, key, node == KP_ROOT ? NAN : out->tree.nodes[node].position - 1.0);
}

static void write_path(writing *out, uint32_t node) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(out->profile, node, path);
  kp_json_array(&out->json, "path");
  for (uint32_t i = 0; i < depth; i++) {
    kp_json_string(&out->json, NULL, kp_node_label(out->profile, path[i]));
  }
  kp_json_end_array(&out->json);
}

static void write_place(writing *out, uint32_t node) {
  write_path(out, node);
  write_id(out, "node", node);
}

static void write_site(writing *out, kp_metric metric, uint32_t row) {
  const char *backtrace = kp_get_text(out->profile, metric, row);
  kp_site site;
  if (*backtrace && kp_sites_resolve(out->sites, backtrace, &site)) {
    kp_json_object(&out->json, "site");
    kp_json_string(&out->json, "function", site.function);
    kp_json_string(&out->json, "file", site.file);
    kp_json_number(&out->json, "line", site.line ? (double)site.line : NAN);
    kp_json_end_object(&out->json);
  }
}

static void write_metadata(writing *out) {
  const kp_sorted_row *rows = sorted(out, KP_TABLE_META, KP_METRIC_COUNT);
  kp_json_object(&out->json, "metadata");
  for (const kp_sorted_row *at = rows; at->row != KP_NONE; at++) {
    kp_json_string(&out->json, at->label, kp_get_text(out->profile, KP_META_VALUE, at->row));
  }
  kp_json_end_object(&out->json);
  release(rows);
}

static void write_unfinished(writing *out) {
  kp_json_array(&out->json, "unfinished");
  for (uint32_t i = 0; i < kp_row_count(out->profile, KP_TABLE_RANKS); i++) {
    uint64_t state = kp_get(out->profile, KP_RANK_STATE, out->ranks[i]);
    kp_key key = kp_row_key(out->profile, KP_TABLE_RANKS, out->ranks[i]);
    if (state != KP_STATE_COMPLETE) {
      kp_json_object(&out->json, NULL);
      kp_json_integer(&out->json, "rank", key.tag);
      kp_json_string(&out->json, "reason", kp_state_name(state));
      write_place(out, key.node);
      kp_json_end_object(&out->json);
    }
  }
  kp_json_end_array(&out->json);
}

/* Without this list, a figure that the source lacks would read back as 0. */
static void write_unknown_metrics(writing *out) {
  if (!memchr(out->profile->unknown, true, sizeof out->profile->unknown)) {
    return;
  }
  kp_json_array(&out->json, "unknown");
  for (kp_metric metric = 0; metric < KP_METRIC_COUNT; metric++) {
    char name[64] = "";
    for (size_t i = 0; kp_metrics[metric].name[i] && i + 1 < sizeof name; i++) {
      name[i] = (char)tolower(kp_metrics[metric].name[i]);
    }
    if (out->profile->unknown[metric]) {
      kp_json_string(&out->json, NULL, name);
    }
  }
  kp_json_end_array(&out->json);
}

static void write_run(writing *out) {
  const kp_profile *profile = out->profile;
  const kp_head *head = &profile->head;
  kp_json *json = &out->json;
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  kp_phrase started = kp_iso_time(head->started);
  kp_json_object(json, "run");
  kp_json_string(json, "id", head->run_id);
  kp_json_string(json, "started", head->started ? started.text : NULL);
  kp_json_number(json, "ranks", head->run_ranks ? (double)head->run_ranks : NAN);
  kp_json_number(json, "ranks_present", head->run_ranks ? (double)head->ranks : NAN);
  kp_json_bool(json, "complete", kp_run_is_complete(profile));
  kp_json_fields(json, profile, kp_run_fields, 0);
  kp_json_fields(json, profile, kp_root_fields, KP_ROOT);
  kp_json_stat(json, "rss_peak_bytes", kp_rank_stat(profile, KP_RANK_RSS_PEAK), head->ranks, 0);
  write_metadata(out);
  kp_json_string(json, "timing", kp_timing_name(kp_get(profile, KP_RUN_TIMING, 0)));
  kp_json_string(json, "filter", *filter ? filter : NULL);
  write_unfinished(out);
  write_unknown_metrics(out);
  kp_json_end_object(json);
}

static void write_ranks(writing *out) {
  kp_json_array(&out->json, "ranks");
  for (uint32_t i = 0; i < kp_row_count(out->profile, KP_TABLE_RANKS); i++) {
    kp_key key = kp_row_key(out->profile, KP_TABLE_RANKS, out->ranks[i]);
    kp_json_object(&out->json, NULL);
    kp_json_integer(&out->json, "rank", key.tag);
    kp_json_string(&out->json, "host", key.label ? kp_text(out->profile, key.label) : NULL);
    kp_json_fields(&out->json, out->profile, kp_rank_fields, out->ranks[i]);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
}

static double known(const kp_profile *profile, kp_metric metric, double value) {
  return profile->unknown[metric] ? NAN : value;
}

static void write_call_times(writing *out, uint32_t node) {
  const kp_profile *profile = out->profile;
  kp_stat calls = kp_get_stat(profile, KP_NODE_CALLS, node);
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  double shortest = (double)kp_get(profile, KP_NODE_CALL_MIN, node);
  double longest = (double)kp_get(profile, KP_NODE_CALL_MAX, node);
  kp_u128 squares = kp_get_squares(profile, KP_NODE_CALL_SQUARES, node);
  double deviation = kp_deviation(time.sum, squares, calls.sum);
  /* A region that a filter has cut down, or whose only call had not ended. */
  if (squares == KP_U128_MAX || (known(profile, KP_NODE_CALL_MAX, longest) == 0 && time.sum > 0)) {
    shortest = longest = deviation = NAN;
  }
  if ((calls.unknown | time.unknown) & KP_UNKNOWN_MEAN) {
    deviation = NAN;
  }
  kp_json_object(&out->json, "call_s");
  kp_json_seconds(&out->json, "min", known(profile, KP_NODE_CALL_MIN, shortest));
  kp_json_seconds(&out->json, "max", known(profile, KP_NODE_CALL_MAX, longest));
  kp_json_seconds(&out->json, "stddev", known(profile, KP_NODE_CALL_SQUARES, deviation));
  kp_json_end_object(&out->json);
}

/* Writes the peaks of the node at that position, and returns those of later nodes. */
static const kp_sorted_row *write_peaks(writing *out, const kp_sorted_row *at, uint32_t position) {
  const kp_sorted_row *first = at;
  for (; at->row != KP_NONE && at->place >> 32 == position; at++) {
    if (position == 0) {
      continue;
    }
    if (at == first) {
      kp_json_object(&out->json, "peak_bytes");
    }
    kp_json_stat(&out->json, at->group, kp_get_stat(out->profile, KP_NODE_SPACE_PEAK, at->row),
                 out->profile->head.ranks, 0);
  }
  if (position > 0 && at > first) {
    kp_json_end_object(&out->json);
  }
  return at;
}

static void write_nodes(writing *out) {
  const kp_sorted_row *peaks = sorted(out, KP_TABLE_NODE_SPACES, KP_METRIC_COUNT);
  const kp_sorted_row *peak = write_peaks(out, peaks, 0);
  kp_json_array(&out->json, "nodes");
  for (uint32_t position = 1; position < out->tree.count && !ferror(out->json.out); position++) {
    uint32_t node = out->tree.order[position];
    kp_json_object(&out->json, NULL);
    write_id(out, "id", node);
    write_id(out, "parent", kp_node_parent(out->profile, node));
    write_path(out, node);
    kp_json_string(&out->json, "kind", kp_kind_name(kp_node_kind(out->profile, node)));
    kp_json_fields(&out->json, out->profile, kp_node_fields, node);
    write_call_times(out, node);
    peak = write_peaks(out, peak, position);
    write_site(out, KP_NODE_SITE, node);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  release(peaks);
}

static void write_labelled(writing *out, const char *key, const kp_field *fields,
                           kp_metric weight) {
  kp_table table = kp_metrics[weight].table;
  const kp_sorted_row *rows = sorted(out, table, weight);
  kp_json_array(&out->json, key);
  for (const kp_sorted_row *at = rows; at->row != KP_NONE; at++) {
    kp_json_object(&out->json, NULL);
    kp_json_string(&out->json, "label", at->label);
    if (kp_tables[table].tag_is_kind) {
      kp_json_string(&out->json, "kind", kp_kind_name((uint32_t)at->place));
    }
    kp_json_fields(&out->json, out->profile, fields, at->row);
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  release(rows);
}

static void write_at_peak(writing *out, uint32_t row) {
  write_place(out, kp_row_key(out->profile, KP_TABLE_ALLOCS, row).node);
  kp_json_integer(&out->json, "bytes", kp_get(out->profile, KP_ALLOC_AT_PEAK_BYTES, row));
  kp_json_number(&out->json, "count",
                 known(out->profile, KP_ALLOC_AT_PEAK_COUNT,
                       (double)kp_get(out->profile, KP_ALLOC_AT_PEAK_COUNT, row)));
}

static void write_allocation(writing *out, uint32_t row) {
  write_place(out, kp_row_key(out->profile, KP_TABLE_ALLOCS, row).node);
  kp_json_fields(&out->json, out->profile, kp_allocation_fields, row);
  write_site(out, KP_ALLOC_SITE, row);
}

static void write_view(writing *out, uint32_t row) {
  kp_json_fields(&out->json, out->profile, kp_view_fields, row);
}

static bool is_listed(const kp_profile *profile, kp_metric weight, const kp_sorted_row *at) {
  return weight == KP_ALLOC_AT_PEAK_BYTES
             ? at->weight || kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, at->row)
             : true;
}

static void write_memory(writing *out) {
  static const struct {
    const char *key;
    kp_metric weight;
    void (*write)(writing *, uint32_t);
  } lists[] = {{"at_peak", KP_ALLOC_AT_PEAK_BYTES, write_at_peak},
               {"allocations", KP_ALLOC_BYTES, write_allocation},
               {"labels", KP_ALLOC_LABEL_BYTES, write_view}};
  enum { LISTS = sizeof lists / sizeof *lists };
  const kp_profile *profile = out->profile;
  const kp_sorted_row *spaces = sorted(out, KP_TABLE_SPACES, KP_METRIC_COUNT);
  const kp_sorted_row *rows[LISTS];
  const kp_sorted_row *next[LISTS];
  for (size_t i = 0; i < LISTS; i++) {
    next[i] = rows[i] = sorted(out, kp_metrics[lists[i].weight].table, lists[i].weight);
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
    kp_json_fields(&out->json, profile, kp_space_fields, space->row);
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
  out->json.line_depth = LINE_DEPTH;
  for (size_t i = 0; i < LISTS; i++) {
    release(rows[i]);
  }
  release(spaces);
}

static void write_warnings(writing *out) {
  const kp_profile *profile = out->profile;
  uint32_t *rows = kp_warnings_in_order(profile);
  out->failed |= !rows;
  kp_json_array(&out->json, "warnings");
  for (uint32_t i = 0; rows && i < kp_row_count(profile, KP_TABLE_WARNINGS); i++) {
    kp_key key = kp_row_key(profile, KP_TABLE_WARNINGS, rows[i]);
    char *message = kp_warning_message(profile, rows[i]);
    out->failed |= !message;
    kp_json_object(&out->json, NULL);
    kp_json_string(&out->json, "code", kp_text(profile, key.tag));
    kp_json_string(&out->json, "message", message);
    if (message && strcmp(message, kp_text(profile, key.label)) != 0) {
      kp_json_string(&out->json, "text", kp_text(profile, key.label));
      write_place(out, key.node);
      kp_json_fields(&out->json, profile, kp_warning_fields, rows[i]);
    }
    kp_json_end_object(&out->json);
    free(message);
  }
  kp_json_end_array(&out->json);
  free(rows);
}

bool kp_report_write(FILE *file, const kp_profile *profile) {
  writing out = {.json = {.out = file, .line_depth = LINE_DEPTH},
                 .profile = profile,
                 .sites = kp_sites_open(profile),
                 .ranks = kp_ranks_in_order(profile)};
  out.failed = !out.ranks || !kp_tree_build(&out.tree, profile);
  if (!out.failed) {
    kp_json_object(&out.json, NULL);
    kp_json_string(&out.json, "format", KP_REPORT_FORMAT);
    kp_json_integer(&out.json, "version", KP_REPORT_VERSION);
    write_run(&out);
    write_ranks(&out);
    write_nodes(&out);
    write_labelled(&out, "kernels", kp_kernel_fields, KP_LABEL_TIME);
    write_labelled(&out, "sections", kp_section_fields, KP_SECTION_TIME);
    write_memory(&out);
    write_warnings(&out);
    kp_json_end_object(&out.json);
  }
  kp_tree_free(&out.tree);
  kp_sites_close(out.sites);
  free(out.ranks);
  return !out.failed;
}
