/* The part of `kpreport memory` that is about processes and hosts rather than Views. */
#include <math.h>
#include <stdlib.h>

#include "analysis/run_facts.h"
#include "kpreport/query/views/hosts.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/memory_tables.h"
#include <math.h>

static const double nearly_full = 0.9;

enum { HOST, RANKS, RSS, LIMIT, USED, VIEWS, UNEXPLAINED, TOOL, GPU };

static const kp_grid_column columns[] = {[HOST] = {"host", KP_GRID_LABEL, 0},
                                         [RANKS] = {"ranks", KP_GRID_FIGURE, 3},
                                         [RSS] = {"rss peak", KP_GRID_FIGURE, 0},
                                         [LIMIT] = {"limit", KP_GRID_FIGURE, 1},
                                         [USED] = {"used", KP_GRID_FIGURE, 0},
                                         [VIEWS] = {"views", KP_GRID_FIGURE, 2},
                                         [UNEXPLAINED] = {"not views", KP_GRID_FIGURE, 1},
                                         [TOOL] = {"tool", KP_GRID_FIGURE, 4},
                                         [GPU] = {"gpu peak", KP_GRID_FIGURE, 5},
                                         {0}};

static int by_fullness(const void *left, const void *right) {
  const kp_rank_group *a = left;
  const kp_rank_group *b = right;
  double first[] = {fmax(a->rss_peak / a->memory_limit, 0), fmax(a->rss_peak, 0)};
  double second[] = {fmax(b->rss_peak / b->memory_limit, 0), fmax(b->rss_peak, 0)};
  size_t key = first[0] == second[0];
  return first[key] != second[key] ? (first[key] > second[key] ? -1 : 1)
                                   : (a->rows > b->rows) - (a->rows < b->rows);
}

static void add_host(kp_grid *grid, const kp_rank_group *host) {
  kp_grid_row(grid);
  kp_grid_set(grid, HOST, KP_PLAIN, host->host[0] ? host->host : "-");
  kp_cell(grid, RANKS, kp_count(host->count));
  kp_cell(grid, RSS, kp_size(host->rss_peak));
  kp_cell(grid, LIMIT, kp_size(host->memory_limit));
  kp_grid_set(grid, USED, host->rss_peak >= nearly_full * host->memory_limit ? KP_RED : KP_PLAIN,
              kp_share(host->rss_peak, host->memory_limit).text);
  kp_cell(grid, VIEWS, kp_size(host->host_views_peak));
  kp_cell(grid, UNEXPLAINED, kp_size(host->unexplained));
  kp_cell(grid, TOOL, kp_size(host->tool_bytes > 0 ? host->tool_bytes : NAN));
  if (host->gpu_memory_peak > 0) {
    kp_cell(grid, GPU, kp_size(host->gpu_memory_peak));
  }
}

static void print_largest(const kp_view *view) {
  kp_stat rss = kp_rank_stat(view->profile, KP_RANK_RSS_PEAK);
  uint32_t row = rss.max > 0 ? kp_rank_row(view->profile, rss.max_rank) : KP_NONE;
  if (row == KP_NONE) {
    return;
  }
  kp_line line = {""};
  kp_line_add(&line, "Peak RSS: %s", kp_size(kp_stat_max(&rss)).text);
  if (view->ranks > 1) {
    kp_line_add(&line, " on rank %u (mean %s)", rss.max_rank,
                kp_size(kp_stat_mean(&rss, view->ranks)).text);
  }
  double tool = kp_rank_figure(view->profile, KP_RANK_TOOL_BYTES, row);
  if (tool > 0) {
    kp_line_add(&line, ", of which the tool's own memory is %s", kp_size(tool).text);
  }
  kp_screen_say(&view->screen, KP_PLAIN, "%s.", line.text);
}

bool kp_print_resident(const kp_view *view, size_t top) {
  kp_rank_walk walk;
  kp_buffer hosts = {0};
  bool ok = kp_rank_walk_start(&walk, view->profile, true);
  for (kp_rank_group host; ok && kp_rank_walk_next(&walk, &host);) {
    ok = kp_buffer_append(&hosts, &host, sizeof host);
  }
  kp_grid grid = {.screen = &view->screen, .columns = columns, .failed = !ok};
  size_t count = hosts.size / sizeof(kp_rank_group);
  if (count > 0) {
    qsort(hosts.data, count, sizeof(kp_rank_group), by_fullness);
  }
  for (size_t i = 0; i < count && i < top; i++) {
    add_host(&grid, (const kp_rank_group *)(void *)hosts.data + i);
  }
  free(hosts.data);
  kp_rank_walk_end(&walk);
  ok = kp_print_top(&grid, count, "Hosts, each the sum of its ranks' peaks");
  print_largest(view);
  return ok;
}
