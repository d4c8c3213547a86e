/* The point-to-point messages that ranks have received. */
#include <math.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "formats/model/cost.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/waits.h"

typedef struct {
  const kp_profile *profile;
  kp_wait_tables tables;
} traffic;

static int most_bytes_first(const void *left, const void *right, void *context) {
  const traffic *all = context;
  uint32_t a = *(const uint32_t *)left;
  uint32_t b = *(const uint32_t *)right;
  kp_key a_key = kp_row_key(all->profile, all->tables.peers, a);
  kp_key b_key = kp_row_key(all->profile, all->tables.peers, b);
  KP_ORDER_BY(kp_get(all->profile, all->tables.peer_bytes, b),
              kp_get(all->profile, all->tables.peer_bytes, a))
  KP_ORDER_BY(a_key.label, b_key.label)
  KP_ORDER_BY(a_key.tag, b_key.tag)
  return 0;
}

static void set_rank(kp_grid *grid, size_t column, uint32_t rank) {
  if (rank == KP_NONE) {
    kp_grid_set(grid, column, KP_DIM, "others");
  } else {
    kp_grid_format(grid, column, KP_PLAIN, "%u", rank);
  }
}

static void show_pairs(const kp_text_view *view, const traffic *all) {
  enum { FROM, TO, MESSAGES, BYTES, EACH, TIME };
  static const kp_grid_column columns[] = {[FROM] = {"from", KP_GRID_FIGURE, 0},
                                           [TO] = {"to", KP_GRID_FIGURE, 0},
                                           [MESSAGES] = {"messages", KP_GRID_FIGURE, 0},
                                           [BYTES] = {"bytes", KP_GRID_FIGURE, 0},
                                           [EACH] = {"each", KP_GRID_FIGURE, 1},
                                           [TIME] = {"receiving", KP_GRID_FIGURE, 0},
                                           {0}};
  const kp_profile *profile = all->profile;
  uint32_t count = kp_row_count(profile, all->tables.peers);
  uint32_t *rows =
      kp_allocated(kp_rows_in_order(profile, all->tables.peers, most_bytes_first, all));
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  for (uint32_t i = 0; i < count && i < view->options.top; i++) {
    kp_key key = kp_row_key(profile, all->tables.peers, rows[i]);
    double messages = kp_get_figure(profile, all->tables.peer_messages, rows[i]);
    double bytes = kp_get_figure(profile, all->tables.peer_bytes, rows[i]);
    kp_grid_row(&grid);
    set_rank(&grid, FROM, key.label);
    set_rank(&grid, TO, key.tag);
    kp_cell(&grid, MESSAGES, kp_count(messages));
    kp_cell(&grid, BYTES, kp_size(bytes));
    kp_cell(&grid, EACH, kp_size(messages > 0 ? round(bytes / messages) : NAN));
    kp_cell(&grid, TIME, kp_duration(kp_get_figure(profile, all->tables.peer_time, rows[i])));
  }
  kp_print_top(&grid, count, "Messages between pairs of ranks");
  free(rows);
}

static double sum_of(const traffic *all, kp_metric metric) {
  double sum = 0;
  for (uint32_t row = 0; row < kp_row_count(all->profile, all->tables.sizes); row++) {
    sum += kp_get_figure(all->profile, metric, row);
  }
  return sum;
}

static void show_sizes(const kp_text_view *view, const traffic *all) {
  enum { LEAST, BELOW, MESSAGES, MESSAGE_SHARE, BYTES, BYTE_SHARE };
  static const kp_grid_column columns[] = {[LEAST] = {"from", KP_GRID_FIGURE, 0},
                                           [BELOW] = {"below", KP_GRID_FIGURE, 0},
                                           [MESSAGES] = {"messages", KP_GRID_FIGURE, 0},
                                           [MESSAGE_SHARE] = {"share", KP_GRID_FIGURE, 1},
                                           [BYTES] = {"bytes", KP_GRID_FIGURE, 0},
                                           [BYTE_SHARE] = {"share", KP_GRID_FIGURE, 1},
                                           {0}};
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  for (int bits = 0; bits <= 64; bits++) {
    uint32_t row = kp_row_find(all->profile, all->tables.sizes, (kp_key){.tag = (uint32_t)bits});
    if (row == KP_NONE) {
      continue;
    }
    double messages = kp_get_figure(all->profile, all->tables.size_messages, row);
    double bytes = kp_get_figure(all->profile, all->tables.size_bytes, row);
    kp_grid_row(&grid);
    kp_cell(&grid, LEAST, kp_size(floor(ldexp(0.5, bits))));
    kp_cell(&grid, BELOW, kp_size(ldexp(1, bits)));
    kp_cell(&grid, MESSAGES, kp_count(messages));
    kp_cell(&grid, MESSAGE_SHARE, kp_share(messages, sum_of(all, all->tables.size_messages)));
    kp_cell(&grid, BYTES, kp_size(bytes));
    kp_cell(&grid, BYTE_SHARE, kp_share(bytes, sum_of(all, all->tables.size_bytes)));
  }
  kp_print_table(&grid, "Sizes of those messages");
}

void kp_print_peers(const kp_text_view *view) {
  traffic all = {view->profile, kp_wait_tables_of(&view->profile->schema)};
  show_pairs(view, &all);
  show_sizes(view, &all);
}
