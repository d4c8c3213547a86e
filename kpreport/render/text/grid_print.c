/* Fits a grid to the screen, and prints it. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/render/text/grid_store.h"

typedef struct {
  size_t widths[KP_GRID_MAX_COLUMNS]; /* 0 for a column that is left out */
  size_t gap;
  bool branches; /* lines rather than spaces */
} layout;

/* The width of a line if no label or path is wider than `limit`. */
static size_t line_width(const kp_grid *grid, const layout *plan, size_t limit) {
  size_t total = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    size_t width = plan->widths[column];
    if (width > 0) {
      total +=
          (total ? plan->gap : 0) + (is_flexible(grid, column) ? smaller(width, limit) : width);
    }
  }
  return total;
}

static bool drop_spare_columns(const kp_grid *grid, layout *plan) {
  int spare = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    if (plan->widths[column] && grid->columns[column].spare > spare) {
      spare = grid->columns[column].spare;
    }
  }
  for (size_t column = 0; spare > 0 && column < grid->column_count; column++) {
    plan->widths[column] = grid->columns[column].spare == spare ? 0 : plan->widths[column];
  }
  return spare > 0;
}

/* Spare columns go before labels get narrower than this. Several long ones have to share. */
static size_t decent_width(const kp_grid *grid, const layout *plan) {
  size_t long_ones = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    long_ones += is_flexible(grid, column) && plan->widths[column] > DECENT_SHARED_LABEL;
  }
  return long_ones > 1 ? DECENT_SHARED_LABEL : DECENT_LABEL;
}

static void fit_to_screen(const kp_grid *grid, layout *plan) {
  size_t room = grid->screen->width;
  plan->gap = 1;
  while (line_width(grid, plan, decent_width(grid, plan)) > room &&
         drop_spare_columns(grid, plan)) {
  }
  plan->gap = 2;
  if (line_width(grid, plan, 3 * DECENT_LABEL / 2) > room) {
    plan->gap = 1;
  }
  size_t limit = smaller(room, KP_LABEL_MAX_WIDTH);
  while (limit > SHORTEST_LABEL && line_width(grid, plan, limit) > room) {
    limit--;
  }
  for (size_t column = 0; column < grid->column_count; column++) {
    if (is_flexible(grid, column)) {
      plan->widths[column] = smaller(plan->widths[column], limit);
    }
  }
}

static layout lay_out(const kp_grid *grid, const size_t *widths) {
  layout plan = {.gap = 2, .branches = grid->screen->unicode};
  memcpy(plan.widths, widths, sizeof plan.widths);
  if (!grid->screen->full_names) {
    fit_to_screen(grid, &plan);
  }
  return plan;
}

static void find_siblings(const kp_grid *grid) {
  uint64_t later = 0;
  for (size_t row = grid->row_count; row-- > 0;) {
    uint64_t bit = (uint64_t)1 << smaller(row_at(grid, row)->depth, MAX_LEVELS + 1);
    later &= 2 * bit - 1;
    row_at(grid, row)->continued = later;
    later |= bit;
  }
}

static void put_spaces(FILE *out, size_t count) {
  while (count-- > 0) {
    putc_unlocked(' ', out);
  }
}

/* Returns the columns used: all that the depth needs, or two thirds of a narrow column. */
static size_t print_branches(const kp_grid *grid, const layout *plan, size_t column,
                             const grid_row *row) {
  size_t share = 2 * plan->widths[column] / 3;
  size_t most = plan->widths[column] == grid->widths[column] ? MAX_LEVELS
                : share > DEPTH_MARK ? smaller((share - DEPTH_MARK) / LEVEL, MAX_LEVELS)
                                     : 0;
  char text[MAX_LEVELS * sizeof "│ " + 16];
  char *end = text;
  for (size_t level = 1; level <= smaller(row->depth, most); level++) {
    bool continued = row->continued >> level & 1;
    const char *branch = level == row->depth ? (continued ? "├ " : "└ ") : continued ? "│ " : "  ";
    end = stpcpy(end, plan->branches ? branch : "  ");
  }
  if (row->depth > most) {
    end += snprintf(end, 16, "+%-*u", DEPTH_MARK - 1, row->depth - (uint32_t)most);
  }
  kp_screen_write(grid->screen, KP_DIM, text, (size_t)(end - text));
  return indent_of(row->depth, most);
}

/* `owed` is the padding not yet written, so that no line ends in spaces. */
static void print_cell(const kp_grid *grid, size_t column, size_t room, grid_cell cell,
                       const char *text, size_t *owed) {
  size_t length = strlen(text);
  size_t width = cell.plain ? length : kp_text_width(text, length);
  kp_shown_label shortened;
  if (width > room) {
    shortened = shorten(grid, column, text, room);
    text = shortened.text;
    length = strlen(text);
    width = kp_text_width(text, length);
  }
  bool right = grid->columns[column].type == KP_GRID_FIGURE;
  put_spaces(grid->screen->out, *owed + (right ? room - width : 0));
  if (cell.plain && !grid->screen->color) {
    for (size_t i = 0; i < length; i++) {
      putc_unlocked(text[i], grid->screen->out);
    }
  } else {
    kp_screen_write(grid->screen, (kp_style)cell.style, text, length);
  }
  *owed = right ? 0 : room - width;
}

static void print_titles(const kp_grid *grid, const layout *plan) {
  size_t owed = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    if (plan->widths[column] > 0) {
      print_cell(grid, column, plan->widths[column], (grid_cell){.style = KP_BOLD},
                 grid->columns[column].title, &owed);
      owed += plan->gap;
    }
  }
  fputc('\n', grid->screen->out);
}

static void print_row(const kp_grid *grid, const layout *plan, size_t row) {
  size_t owed = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    grid_cell cell = cells_of(grid, row)[column];
    size_t room = plan->widths[column];
    if (room == 0 || !cell.text) {
      owed += room ? room + plan->gap : 0;
      continue;
    }
    if (row_at(grid, row)->depth > 0 && column == tree_column(grid)) {
      put_spaces(grid->screen->out, owed);
      owed = 0;
      room -= smaller(room, print_branches(grid, plan, column, row_at(grid, row)));
    }
    print_cell(grid, column, room, cell, (const char *)grid->text.data + (size_t)cell.text - 1,
               &owed);
    owed += plan->gap;
  }
  putc_unlocked('\n', grid->screen->out);
}

/* Words only qualify a row, so they do not earn it a place in the second table. */
static bool has_own_cell(const kp_grid *grid, const layout *plan, size_t row) {
  for (size_t column = 0; column < grid->column_count; column++) {
    const kp_grid_column *kind = &grid->columns[column];
    if (plan->widths[column] && kind->spare != KP_GRID_KEY && kind->type != KP_GRID_WORD &&
        cells_of(grid, row)[column].text) {
      return true;
    }
  }
  return false;
}

/* Prints the columns that `left` gives a width, beside the key, and clears those that it showed. */
static void print_second_table(const kp_grid *grid, size_t *left) {
  size_t widths[KP_GRID_MAX_COLUMNS] = {0};
  bool keyed = false;
  for (size_t column = 0; column < grid->column_count; column++) {
    bool is_key = grid->columns[column].spare == KP_GRID_KEY && grid->widths[column];
    bool is_word = grid->columns[column].type == KP_GRID_WORD;
    widths[column] = is_key ? grid->widths[column] : is_word ? 0 : left[column];
    keyed |= is_key;
  }
  layout plan = lay_out(grid, widths);
  plan.branches = false;
  bool started = false;
  for (size_t row = 0; keyed && row < grid->row_count; row++) {
    if (has_own_cell(grid, &plan, row)) {
      if (!started) {
        fputc('\n', grid->screen->out);
        print_titles(grid, &plan);
      }
      started = true;
      print_row(grid, &plan, row);
    }
  }
  for (size_t column = 0; keyed && column < grid->column_count; column++) {
    left[column] = plan.widths[column] ? 0 : left[column];
  }
}

static void print_left_out(const kp_grid *grid, const layout *plan) {
  size_t left[KP_GRID_MAX_COLUMNS] = {0};
  for (size_t column = 0; column < grid->column_count; column++) {
    left[column] = plan->widths[column] ? 0 : grid->widths[column];
  }
  print_second_table(grid, left);
  char titles[512] = "";
  for (size_t column = 0; column < grid->column_count; column++) {
    size_t used = strlen(titles);
    if (left[column]) {
      snprintf(titles + used, sizeof titles - used, "%s%s", used ? ", " : "",
               grid->columns[column].title);
    }
  }
  if (titles[0]) {
    kp_screen_say(grid->screen, KP_DIM, "A wider window or a pipe also shows: %s.", titles);
  }
}

bool kp_grid_print(kp_grid *grid) {
  bool ok = !grid->failed;
  if (!ok) {
    kp_complain("out of memory");
  } else if (grid->row_count > 0) {
    layout plan = lay_out(grid, grid->widths);
    find_siblings(grid);
    print_titles(grid, &plan);
    for (size_t row = 0; row < grid->row_count && !ferror(grid->screen->out); row++) {
      print_row(grid, &plan, row);
    }
    print_left_out(grid, &plan);
  }
  free(grid->rows.data);
  free(grid->cells.data);
  free(grid->text.data);
  *grid = (kp_grid){.screen = grid->screen, .columns = grid->columns};
  return ok;
}
