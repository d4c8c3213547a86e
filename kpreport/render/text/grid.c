#include "kpreport/render/text/grid.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/line.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"

enum {
  LONGEST_LABEL = 100, /* without --full-names, however wide the screen */
  DECENT_LABEL = 32,
  DECENT_SHARED_LABEL = 26,
  SHORTEST_LABEL = 6,
  LEVEL = 2,       /* columns for a level of the tree */
  MAX_LEVELS = 60, /* deeper rows show their depth as a number */
  DEPTH_MARK = 5,
};

typedef struct kp_grid_row {
  uint32_t depth;
  uint64_t continued; /* bit d: a later row at depth d has the same parent as this row's ancestor */
} grid_row;

typedef struct kp_grid_cell {
  uint32_t text; /* one past its offset; 0 for an empty cell */
  uint8_t style;
  bool plain; /* printable ASCII */
} grid_cell;

static bool is_flexible(const kp_grid *grid, size_t column) {
  return grid->columns[column].type >= KP_GRID_LABEL;
}

static size_t tree_column(const kp_grid *grid) {
  size_t column = 0;
  while (column < grid->column_count && grid->columns[column].type != KP_GRID_LABEL) {
    column++;
  }
  return column;
}

static grid_cell *cells_of(const kp_grid *grid, size_t row) {
  return grid->cells + row * grid->column_count;
}

static size_t indent_of(size_t depth, size_t max_levels) {
  return depth > max_levels ? max_levels * LEVEL + DEPTH_MARK : depth * LEVEL;
}

static kp_shown_label shorten(const kp_grid *grid, size_t column, const char *text, size_t width) {
  return grid->columns[column].type == KP_GRID_PATH ? kp_label_tail(text, width)
                                                    : kp_label_short(text, width);
}

void kp_grid_tree_row(kp_grid *grid, size_t depth) {
  while (grid->columns[grid->column_count].title) {
    grid->column_count++;
  }
  size_t size = grid->column_count * sizeof *grid->cells;
  grid->cells = kp_xgrow(grid->cells, grid->row_count, size);
  memset(cells_of(grid, grid->row_count), 0, size);
  grid->rows = kp_xgrow(grid->rows, grid->row_count, sizeof *grid->rows);
  grid->rows[grid->row_count++] = (grid_row){.depth = (uint32_t)depth};
}

void kp_grid_row(kp_grid *grid) { kp_grid_tree_row(grid, 0); }

void kp_grid_set(kp_grid *grid, size_t column, kp_style style, const char *text) {
  if (!text[0]) {
    return;
  }
  size_t width = 0;
  while (text[width] >= ' ' && text[width] <= '~') {
    width++;
  }
  bool plain = text[width] == '\0' && width <= LONGEST_LABEL;
  kp_shown_label shortened;
  if (!plain && is_flexible(grid, column) && !grid->screen->full_names) {
    shortened = shorten(grid, column, text, LONGEST_LABEL);
    text = shortened.text;
  }
  size_t length = strlen(text);
  if (!plain) {
    width = kp_text_width(text, length);
  }
  size_t row = grid->row_count - 1;
  cells_of(grid, row)[column] = (grid_cell){(uint32_t)grid->text.size + 1, (uint8_t)style, plain};
  kp_check_memory(grid->text.size < UINT32_MAX && kp_buffer_append(&grid->text, text, length + 1));
  if (grid->rows[row].depth > 0 && column == tree_column(grid)) {
    width += indent_of(grid->rows[row].depth, MAX_LEVELS);
  }
  if (grid->widths[column] == 0) {
    grid->widths[column] = strlen(grid->columns[column].title);
  }
  grid->widths[column] = MAX(grid->widths[column], width);
}

void kp_grid_format(kp_grid *grid, size_t column, kp_style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = NULL;
  kp_check_memory(vasprintf(&text, format, arguments) >= 0);
  va_end(arguments);
  kp_grid_set(grid, column, style, text);
  free(text);
}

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
      total += (total ? plan->gap : 0) + (is_flexible(grid, column) ? MIN(width, limit) : width);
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
    if (grid->columns[column].spare == spare) {
      plan->widths[column] = 0;
    }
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
  size_t limit = MIN(room, KP_LABEL_MAX_WIDTH);
  while (limit > SHORTEST_LABEL && line_width(grid, plan, limit) > room) {
    limit--;
  }
  for (size_t column = 0; column < grid->column_count; column++) {
    if (is_flexible(grid, column)) {
      plan->widths[column] = MIN(plan->widths[column], limit);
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
    uint64_t bit = (uint64_t)1 << MIN(grid->rows[row].depth, MAX_LEVELS + 1);
    later &= 2 * bit - 1;
    grid->rows[row].continued = later;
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
  size_t most = MAX_LEVELS;
  if (plan->widths[column] < grid->widths[column]) {
    size_t share = 2 * plan->widths[column] / 3;
    most = share > DEPTH_MARK ? MIN((share - DEPTH_MARK) / LEVEL, MAX_LEVELS) : 0;
  }
  static const char *const branches[2][2] = {{"  ", "│ "}, {"└ ", "├ "}};
  char text[MAX_LEVELS * sizeof "│ " + 16];
  char *end = text;
  for (size_t level = 1; level <= MIN(row->depth, most); level++) {
    const char *branch = branches[level == row->depth][row->continued >> level & 1];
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
    fwrite_unlocked(text, 1, length, grid->screen->out);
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
    if (room == 0) {
      continue;
    }
    if (!cell.text) {
      owed += room + plan->gap;
      continue;
    }
    if (grid->rows[row].depth > 0 && column == tree_column(grid)) {
      put_spaces(grid->screen->out, owed);
      owed = 0;
      size_t used = print_branches(grid, plan, column, &grid->rows[row]);
      room -= MIN(room, used);
    }
    print_cell(grid, column, room, cell, (const char *)grid->text.data + (size_t)cell.text - 1,
               &owed);
    owed += plan->gap;
  }
  putc_unlocked('\n', grid->screen->out);
}

static bool has_own_cell(const kp_grid *grid, const layout *plan, size_t row) {
  for (size_t column = 0; column < grid->column_count; column++) {
    if (plan->widths[column] && grid->columns[column].spare != KP_GRID_KEY &&
        cells_of(grid, row)[column].text) {
      return true;
    }
  }
  return false;
}

/* Prints the columns that `left` gives a width, beside the key, and clears those that it showed.
 * Words only qualify a row, so they stay out. */
static void print_second_table(const kp_grid *grid, size_t *left) {
  size_t widths[KP_GRID_MAX_COLUMNS] = {0};
  bool keyed = false;
  for (size_t column = 0; column < grid->column_count; column++) {
    if (grid->columns[column].spare == KP_GRID_KEY && grid->widths[column]) {
      widths[column] = grid->widths[column];
      keyed = true;
    } else if (grid->columns[column].type != KP_GRID_WORD) {
      widths[column] = left[column];
    }
  }
  if (!keyed) {
    return;
  }
  layout plan = lay_out(grid, widths);
  plan.branches = false;
  for (size_t row = 0, printed = 0; row < grid->row_count; row++) {
    if (has_own_cell(grid, &plan, row)) {
      if (printed++ == 0) {
        fputc('\n', grid->screen->out);
        print_titles(grid, &plan);
      }
      print_row(grid, &plan, row);
    }
  }
  for (size_t column = 0; column < grid->column_count; column++) {
    if (plan.widths[column]) {
      left[column] = 0;
    }
  }
}

static void print_left_out(const kp_grid *grid, const layout *plan) {
  size_t left[KP_GRID_MAX_COLUMNS] = {0};
  for (size_t column = 0; column < grid->column_count; column++) {
    left[column] = plan->widths[column] ? 0 : grid->widths[column];
  }
  print_second_table(grid, left);
  kp_line titles = {""};
  for (size_t column = 0; column < grid->column_count; column++) {
    if (left[column]) {
      kp_line_add(&titles, "%s%s", titles.text[0] ? ", " : "", grid->columns[column].title);
    }
  }
  if (titles.text[0]) {
    kp_screen_say(grid->screen, KP_DIM, "A wider window or a pipe also shows: %s.", titles.text);
  }
}

void kp_grid_print(kp_grid *grid) {
  if (grid->row_count > 0) {
    layout plan = lay_out(grid, grid->widths);
    find_siblings(grid);
    print_titles(grid, &plan);
    for (size_t row = 0; row < grid->row_count && !ferror(grid->screen->out); row++) {
      print_row(grid, &plan, row);
    }
    print_left_out(grid, &plan);
  }
  free(grid->rows);
  free(grid->cells);
  free(grid->text.data);
  *grid = (kp_grid){.screen = grid->screen, .columns = grid->columns};
}
