#include "kpreport/render/html/report.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/model/tree.h"
#include "kpreport/base/messages.h"
#include "kpreport/query/views/callers.h"
#include "kpreport/render/html/data.h"
#include "kpreport/render/html/page.h"

enum { USAGE_POINTS = 2000, MAX_CALLER_ROWS = 200000 };

static bool had_memory(bool ok) {
  if (!ok) {
    kp_complain("out of memory");
  }
  return ok;
}

static bool load_base(kp_html_report *report) {
  const char *paths[] = {kp_arg(report->args, "base"), NULL};
  kp_args args = *report->args;
  args.paths = paths;
  args.path_count = 1;
  report->base = kp_load_selected(&args);
  return report->base &&
         had_memory(kp_path_changes_find(&report->changes, report->profile, report->base));
}

/* The bottom-up tree can have a row for each step of each path, so a large one gets a threshold. */
static bool choose_caller_limits(const kp_profile *profile, kp_limits *limits) {
  kp_tree tree;
  if (!kp_tree_build(&tree, profile)) {
    return false;
  }
  size_t rows = 0;
  for (uint32_t node = 0; node < tree.count; node++) {
    rows += tree.nodes[node].depth;
  }
  kp_tree_free(&tree);
  *limits = (kp_limits){.threshold_pct = rows > MAX_CALLER_ROWS ? 0.01 : 0};
  return true;
}

/* The nodes that other parts of the page point to. */
static bool *find_pinned(const kp_html_report *report) {
  bool *pinned = calloc(kp_row_count(report->profile, KP_TABLE_NODES), sizeof *pinned);
  if (!pinned) {
    return NULL;
  }
  for (size_t i = 0; i < report->findings.count; i++) {
    pinned[report->findings.items[i].node] = true;
  }
  for (uint32_t i = 0; i < report->heat.row_count; i++) {
    pinned[report->heat.rows[i].node] = true;
  }
  for (size_t i = 0; i < report->changes.count; i++) {
    uint32_t node = report->changes.items[i].node;
    pinned[node == KP_NONE ? KP_ROOT : node] = true;
  }
  pinned[report->gpu_kernel == KP_NONE ? KP_ROOT : report->gpu_kernel] = true;
  return pinned;
}

static bool list_top_down(kp_html_report *report) {
  const kp_profile *profile = report->profile;
  size_t size = kp_row_count(profile, KP_TABLE_NODES) * sizeof *report->places;
  bool *pinned = find_pinned(report);
  report->places = malloc(size);
  bool ok =
      pinned && report->places && kp_outline_top_down(&report->top_down, profile, (kp_limits){0}) &&
      kp_listing_build(&report->top_down_rows, &report->top_down, profile->head.ranks, pinned);
  free(pinned);
  if (ok) {
    memset(report->places, 0xff, size);
    for (uint32_t i = 0; i < report->top_down_rows.count; i++) {
      report->places[report->top_down_rows.items[i].row->node] = i;
    }
  }
  return ok;
}

static bool list_bottom_up(kp_html_report *report, const kp_selection *selection) {
  const kp_profile *profile = report->profile;
  kp_limits limits;
  return had_memory(choose_caller_limits(profile, &limits)) &&
         kp_find_callers(&report->bottom_up, selection, profile, NULL, limits) &&
         had_memory(kp_listing_build(&report->bottom_up_rows, &report->bottom_up,
                                     profile->head.ranks, NULL));
}

static bool load_usage(kp_html_report *report, const kp_selection *selection) {
  kp_load_options options = selection->options;
  options.quiet = true;
  kp_error error;
  if (kp_run_has_flag(report->profile, KP_RUN_TIMELINE) &&
      !kp_usage_load(selection->run, &options, USAGE_POINTS, &report->usage, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  return true;
}

static bool advise(kp_html_report *report) {
  report->gpu_kernel = kp_costliest_gpu_kernel(report->profile);
  if (report->gpu_kernel != KP_NONE) {
    report->nsight = kp_nsight_command(report->profile, report->gpu_kernel);
  }
  return kp_advise(report->profile, &report->findings) &&
         (report->gpu_kernel == KP_NONE || report->nsight);
}

static bool study(kp_html_report *report, const kp_selection *selection) {
  const kp_profile *profile = report->profile;
  report->read_by_rank = selection->options.ranks || kp_run_has_ranks(selection->run);
  report->sites = kp_sites_open(profile);
  if (report->read_by_rank &&
      !(kp_heat_load(&report->heat, selection, profile) && load_usage(report, selection))) {
    return false;
  }
  return had_memory(advise(report) && list_top_down(report)) && list_bottom_up(report, selection);
}

bool kp_html_report_load(kp_html_report *report, const kp_args *args) {
  *report = (kp_html_report){.args = args};
  kp_selection selection;
  report->profile = kp_selection_open(&selection, args) ? kp_selection_load(&selection) : NULL;
  bool ok =
      report->profile && (!kp_arg(args, "base") || load_base(report)) && study(report, &selection);
  kp_selection_close(&selection);
  return ok;
}

void kp_html_report_free(kp_html_report *report) {
  free(report->places);
  free(report->nsight);
  kp_listing_free(&report->bottom_up_rows);
  kp_listing_free(&report->top_down_rows);
  kp_outline_free(&report->bottom_up);
  kp_outline_free(&report->top_down);
  kp_usage_free(&report->usage);
  kp_heat_free(&report->heat);
  kp_path_changes_free(&report->changes);
  kp_findings_free(&report->findings);
  kp_sites_close(report->sites);
  kp_profile_free(report->base);
  kp_profile_free(report->profile);
}

bool kp_html_report_write(FILE *out, const kp_html_report *report) {
  kp_json json = {.out = out, .line_depth = 1};
  kp_page_begin(out, KP_PAGE_REPORT);
  kp_json_object(&json, NULL);
  bool ok = kp_write_run_data(&json, report) && kp_write_tree_data(&json, report) &&
            kp_write_rank_data(&json, report) && kp_write_memory_data(&json, report);
  if (report->base) {
    kp_write_base_data(&json, report);
  }
  kp_json_end_object(&json);
  kp_page_end(out, KP_PAGE_REPORT);
  return ok;
}
