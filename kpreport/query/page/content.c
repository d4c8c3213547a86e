#include "kpreport/query/page/content.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/query/views/callers.h"
#include "kpreport/query/views/shown_trees.h"

enum { MAX_CALLER_ROWS = 200000, USAGE_POINTS = 2000 };

/* A bottom-up tree can have a row for each step of each path, so a large one gets a threshold. */
static kp_limits caller_limits(const kp_profile *profile) {
  size_t rows = 0;
  uint32_t path[KP_MAX_PATH];
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES) && rows <= MAX_CALLER_ROWS;
       node++) {
    rows += kp_node_path(profile, node, path);
  }
  return (kp_limits){.threshold_pct = rows > MAX_CALLER_ROWS ? 0.01 : 0};
}

static void keep_fullest(kp_playback *playback, void *usage) {
  kp_usage_keep_fullest(usage, kp_usage_of_rank(playback, KP_ALL_TIME, USAGE_POINTS));
}

static bool read_usage(const kp_selection *selection, const kp_profile *profile, kp_usage *usage) {
  /* A space's total does not depend on --focus and --ignore. */
  kp_load_options ranks = {.ranks = selection->options.ranks, .quiet = true};
  kp_error error;
  if (kp_run_has_flag(profile, KP_RUN_TIMELINE) &&
      !kp_play_run(selection->run, &ranks, keep_fullest, usage, &(size_t){0}, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  return true;
}

/* The nodes that other parts of the page point to. */
static bool *find_pinned(const kp_page_content *page, uint32_t node_count) {
  bool *pinned = kp_xcalloc(node_count, sizeof *pinned);
  for (size_t i = 0; i < page->advice.findings.count; i++) {
    pinned[page->advice.findings.items[i].node] = true;
  }
  for (uint32_t i = 0; i < page->heat.row_count; i++) {
    pinned[page->heat.rows[i].node] = true;
  }
  for (size_t i = 0; i < page->changes.count; i++) {
    uint32_t node = page->changes.items[i].node;
    if (node != KP_NONE) {
      pinned[node] = true;
    }
  }
  if (page->advice.nsight) {
    pinned[page->advice.gpu_kernel] = true;
  }
  return pinned;
}

bool kp_page_content_read(kp_page_content *page) {
  const kp_selection *selection = page->selection;
  const kp_profile *profile = page->profile;
  if (!kp_find_callers(&page->bottom_up, selection, profile, NULL, caller_limits(profile))) {
    return false;
  }
  if (selection->by_rank && (!kp_heat_read(&page->heat, selection, profile) ||
                             !read_usage(selection, profile, &page->usage))) {
    return false;
  }
  page->advice = kp_advice_of(profile, page->sites);
  if (page->base) {
    page->changes = kp_find_path_changes(profile, page->base);
  }
  bool filtered = selection->given.focus || selection->given.ignore;
  page->lines = kp_node_lines_of(profile, page->sites);
  page->by_regions = kp_tree_by_regions(profile, page->sites, filtered);
  if (page->by_regions || page->lines.count > 0) {
    page->by_calls = kp_tree_by_calls(profile, page->sites, filtered);
    kp_check_memory(kp_outline_top_down(&page->calls, page->by_calls, (kp_limits){0}));
    page->call_rows = kp_list_outline(&page->calls, profile->head.ranks, NULL);
  }
  const kp_profile *shown = page->by_regions ? page->by_regions : profile;
  bool *pinned = find_pinned(page, kp_row_count(shown, KP_TABLE_NODES));
  kp_check_memory(kp_outline_top_down(&page->top_down, shown, (kp_limits){0}));
  page->top_down_rows = kp_list_outline(&page->top_down, profile->head.ranks, pinned);
  page->bottom_up_rows = kp_list_outline(&page->bottom_up, profile->head.ranks, NULL);
  free(pinned);
  size_t size = kp_row_count(shown, KP_TABLE_NODES) * sizeof *page->places;
  page->places = memset(kp_xcalloc(size, 1), 0xff, size);
  for (uint32_t i = 0; i < page->top_down_rows.count; i++) {
    page->places[page->top_down_rows.items[i].row->node] = i;
  }
  return true;
}

void kp_page_content_free(kp_page_content *page) {
  free(page->places);
  free(page->lines.items);
  free(page->call_rows.items);
  kp_outline_free(&page->calls);
  kp_profile_free(page->by_calls);
  kp_profile_free(page->by_regions);
  free(page->bottom_up_rows.items);
  free(page->top_down_rows.items);
  free(page->changes.base_nodes);
  free(page->changes.items);
  kp_outline_free(&page->bottom_up);
  kp_outline_free(&page->top_down);
  kp_usage_free(&page->usage);
  kp_heat_free(&page->heat);
  kp_advice_free(&page->advice);
}
