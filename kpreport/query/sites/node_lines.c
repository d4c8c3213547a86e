#include "kpreport/query/sites/node_lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "formats/model/samples.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"

typedef struct {
  uint32_t node;
  uint32_t row;
  kp_site site;
} resolved_row;

static int compare_texts(const char *a, const char *b) { return strcmp(a ? a : "", b ? b : ""); }

/* The instances of a template share their lines, and count as one. */
static int compare_sites(const kp_site *a, const kp_site *b) {
  KP_ORDER_BY(a->line, b->line)
  return a->file || b->file ? compare_texts(a->file, b->file)
                            : compare_texts(a->function, b->function);
}

static int by_node_and_site(const void *left, const void *right) {
  const resolved_row *a = left;
  const resolved_row *b = right;
  KP_ORDER_BY(a->node, b->node)
  int order = compare_sites(&a->site, &b->site);
  return order != 0 ? order : compare_texts(a->site.function, b->site.function);
}

static int by_node_and_cost(const void *left, const void *right) {
  const kp_node_line *a = left;
  const kp_node_line *b = right;
  KP_ORDER_BY(a->node, b->node)
  KP_ORDER_BY(b->time.sum, a->time.sum)
  return compare_sites(&a->site, &b->site);
}

static kp_stat sum_of(const kp_profile *profile, kp_metric metric, const resolved_row *rows,
                      uint32_t count) {
  if (count == 1 && metric != KP_NO_METRIC) {
    return kp_get_stat(profile, metric, rows[0].row);
  }
  kp_sample_sum sum = {0};
  for (uint32_t i = 0; i < count; i++) {
    kp_sample_sum_add(&sum, profile, metric, rows[i].row);
  }
  return kp_sample_sum_stat(&sum, profile);
}

/* A call that was not looked at may have come from any of the node's lines, or from a new one. */
static void spread_doubt(kp_node_lines all) {
  for (uint32_t first = 0; first < all.count;) {
    kp_node_lines own = kp_lines_of_node(all, all.items[first].node);
    bool doubt = false;
    for (uint32_t i = 0; i < own.count; i++) {
      doubt |= own.items[i].is_estimated;
    }
    for (uint32_t i = 0; i < own.count; i++) {
      own.items[i].is_estimated = doubt;
    }
    first += own.count;
  }
}

/* Unsplit time and waiting for ranks without a core are known only for a node, so any of its lines
 * could have all of them. */
static void set_open_time(const kp_profile *profile, kp_node_lines all) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  for (kp_node_line *line = all.items; line < all.items + all.count; line++) {
    line->open_ns = fmin(kp_get_sum(profile, tables.unsplit, line->node) +
                             kp_get_sum(profile, tables.no_core, line->node),
                         (double)line->time.sum - (double)line->wait.sum);
  }
}

kp_node_lines kp_node_lines_of(const kp_profile *profile, kp_sites *sites) {
  kp_sample_tables tables = kp_sample_tables_of(&profile->schema);
  uint32_t count = kp_row_count(profile, tables.call_sites);
  resolved_row *rows = kp_xcalloc(count + 1, sizeof *rows);
  for (uint32_t row = 0; row < count; row++) {
    rows[row] =
        (resolved_row){.node = kp_row_key(profile, tables.call_sites, row).node, .row = row};
    kp_sites_resolve(sites, kp_row_label(profile, tables.call_sites, row), &rows[row].site);
  }
  qsort(rows, count, sizeof *rows, by_node_and_site);
  kp_node_lines all = {.items = kp_xcalloc(count + 1, sizeof(kp_node_line))};
  for (const resolved_row *first = rows; first < rows + count;) {
    uint32_t same = 1;
    while (first + same < rows + count && first[same].node == first->node &&
           compare_sites(&first[same].site, &first->site) == 0) {
      same++;
    }
    all.items[all.count++] =
        (kp_node_line){.node = first->node,
                       .site = first->site,
                       .calls = sum_of(profile, tables.site_calls, first, same),
                       .time = sum_of(profile, tables.site_time, first, same),
                       .wait = sum_of(profile, tables.site_wait, first, same),
                       .wait_error = sum_of(profile, tables.site_wait_error, first, same),
                       .is_estimated = sum_of(profile, tables.site_estimated, first, same).sum > 0};
    first += same;
  }
  free(rows);
  qsort(all.items, all.count, sizeof(kp_node_line), by_node_and_cost);
  spread_doubt(all);
  set_open_time(profile, all);
  return all;
}

bool kp_line_wait_is_bound(const kp_node_line *line) {
  return line->open_ns > KP_PART_OF_CALL_TO_SHOW * (double)line->time.sum;
}

double kp_least_wait_of_line(const kp_node_line *line) {
  return fmax((double)line->wait.sum - (double)line->wait_error.sum, 0);
}

kp_node_lines kp_lines_of_node(kp_node_lines all, uint32_t node) {
  uint32_t first = 0;
  for (uint32_t end = all.count; first < end;) {
    uint32_t middle = first + (end - first) / 2;
    if (all.items[middle].node < node) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  kp_node_lines own = {all.items + first, 0};
  while (first + own.count < all.count && own.items[own.count].node == node) {
    own.count++;
  }
  return own;
}
