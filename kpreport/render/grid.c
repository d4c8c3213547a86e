#include "kpreport/render/grid.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "formats/label.h"
#include "kpreport/cli/messages.h"

enum {
  LONGEST_LABEL = 100, /* without --full-names, however wide the screen */
  DECENT_LABEL = 30,   /* spare columns go before labels get narrower than this */
  SHORTEST_LABEL = 6,
  LEVEL = 2,       /* columns for a level of the tree */
  MAX_LEVELS = 60, /* deeper rows show their depth as a number */
  DEPTH_MARK = 5,
};

typedef struct {
  uint32_t depth;
  uint64_t continued; /* bit d: a later row at depth d has the same parent as this row's ancestor */
} grid_row;

typedef struct {
  size_t text : 56; /* one past its offset; 0 for an empty cell */
  size_t style : 8;
} grid_cell;

typedef struct {
  size_t widths[KP_GRID_MAX_COLUMNS]; /* 0 for a column that is left out */
  size_t gap;
  size_t last;
} layout;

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

static grid_row *row_at(const kp_grid *grid, size_t row) {
  return (grid_row *)(void *)grid->rows.data + row;
}

static grid_cell *cells_of(const kp_grid *grid, size_t row) {
  return (grid_cell *)(void *)grid->cells.data + row * grid->column_count;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t indent_of(size_t depth, size_t max_levels) {
  return depth > max_levels ? max_levels * LEVEL + DEPTH_MARK : depth * LEVEL;
}

void kp_grid_tree_row(kp_grid *grid, size_t depth) {
  static const grid_cell empty[KP_GRID_MAX_COLUMNS];
  while (grid->columns[grid->column_count].title) {
    grid->column_count++;
  }
  grid_row row = {.depth = (uint32_t)depth};
  grid->failed = grid->failed || !kp_buffer_append(&grid->rows, &row, sizeof row) ||
                 !kp_buffer_append(&grid->cells, empty, grid->column_count * sizeof *empty);
  grid->row_count++;
}

void kp_grid_row(kp_grid *grid) { kp_grid_tree_row(grid, 0); }

static kp_label shorten(const kp_grid *grid, size_t column, const char *text, size_t width) {
  return grid->columns[column].type == KP_GRID_PATH ? kp_label_tail(text, width)
                                                    : kp_label_short(text, width);
}

void kp_grid_set(kp_grid *grid, size_t column, kp_style style, const char *text) {
  kp_label shortened;
  if (is_flexible(grid, column) && !grid->screen->full_names) {
    shortened = shorten(grid, column, text, LONGEST_LABEL);
    text = shortened.text;
  }
  size_t offset = grid->text.size;
  size_t length = strlen(text);
  grid->failed = grid->failed || !kp_buffer_append(&grid->text, text, length + 1);
  if (grid->failed || length == 0) {
    return;
  }
  cells_of(grid, grid->row_count - 1)[column] =
      (grid_cell){(offset + 1) & (SIZE_MAX >> 8), (uint8_t)style};
  size_t width = kp_text_width(text, length);
  if (column == tree_column(grid)) {
    width += indent_of(row_at(grid, grid->row_count - 1)->depth, MAX_LEVELS);
  }
  size_t title = strlen(grid->columns[column].title);
  width = width > title ? width : title;
  grid->widths[column] = width > grid->widths[column] ? width : grid->widths[column];
}

void kp_grid_format(kp_grid *grid, size_t column, kp_style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = NULL;
  if (vasprintf(&text, format, arguments) < 0) {
    grid->failed = true;
  } else {
    kp_grid_set(grid, column, style, text);
    free(text);
  }
  va_end(arguments);
}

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

static bool drop_spare_column(const kp_grid *grid, layout *plan) {
  size_t choice = 0;
  int spare = 0;
  for (size_t column = 0; column < grid->column_count; column++) {
    if (plan->widths[column] && grid->columns[column].spare >= spare) {
      choice = column;
      spare = grid->columns[column].spare;
    }
  }
  if (spare > 0) {
    plan->widths[choice] = 0;
  }
  return spare > 0;
}

static void fit_to_screen(const kp_grid *grid, layout *plan) {
  size_t room = grid->screen->width;
  if (line_width(grid, plan, 3 * DECENT_LABEL / 2) > room) {
    plan->gap = 1;
  }
  while (line_width(grid, plan, DECENT_LABEL) > room && drop_spare_column(grid, plan)) {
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

static layout lay_out(const kp_grid *grid) {
  layout plan = {.gap = 2};
  memcpy(plan.widths, grid->widths, sizeof plan.widths);
  if (!grid->screen->full_names) {
    fit_to_screen(grid, &plan);
  }
  for (size_t column = 0; column < grid->column_count; column++) {
    plan.last = plan.widths[column] ? column : plan.last;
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

/* Returns the columns used: all that the depth needs, or two thirds of a narrow column. */
static size_t print_branches(const kp_grid *grid, const grid_row *row, size_t width, bool narrow) {
  const kp_screen *screen = grid->screen;
  size_t share = 2 * width / 3;
  size_t most = !narrow ? MAX_LEVELS : share > DEPTH_MARK ? (share - DEPTH_MARK) / LEVEL : 0;
  most = smaller(most, MAX_LEVELS);
  char text[MAX_LEVELS * sizeof "│ " + 16] = "";
  char *end = text;
  for (size_t level = 1; level <= smaller(row->depth, most); level++) {
    bool continued = row->continued >> level & 1;
    const char *branch = level == row->depth ? (continued ? "├ " : "└ ") : continued ? "│ " : "  ";
    end = stpcpy(end, screen->unicode ? branch : "  ");
  }
  if (row->depth > most) {
    snprintf(end, 16, "+%-*u", DEPTH_MARK - 1, row->depth - (uint32_t)most);
  }
  kp_screen_write(screen, KP_DIM, text, strlen(text));
  return indent_of(row->depth, most);
}

/* `owed` is the padding not yet written, so that no line ends in spaces. */
static void print_cell(const kp_grid *grid, const layout *plan, size_t column, const grid_row *row,
                       kp_style style, const char *text, size_t *owed) {
  size_t room = plan->widths[column];
  if (row && row->depth > 0 && column == tree_column(grid)) {
    fprintf(grid->screen->out, "%*s", (int)*owed, "");
    *owed = 0;
    room -= smaller(room, print_branches(grid, row, room, room < grid->widths[column]));
  }
  size_t width = kp_text_width(text, strlen(text));
  kp_label shortened;
  if (width > room) {
    shortened = shorten(grid, column, text, room);
    text = shortened.text;
    width = kp_text_width(text, strlen(text));
  }
  bool right = grid->columns[column].type == KP_GRID_FIGURE;
  fprintf(grid->screen->out, "%*s", (int)(*owed + (right ? room - width : 0)), "");
  kp_screen_write(grid->screen, style, text, strlen(text));
  *owed = plan->gap + (right ? 0 : room - width);
}

/* Row `row_count` is that of the titles. */
static void print_row(const kp_grid *grid, const layout *plan, size_t row) {
  size_t owed = 0;
  for (size_t column = 0; column <= plan->last; column++) {
    if (plan->widths[column] == 0) {
      continue;
    }
    if (row == grid->row_count) {
      print_cell(grid, plan, column, NULL, KP_BOLD, grid->columns[column].title, &owed);
      continue;
    }
    grid_cell cell = cells_of(grid, row)[column];
    if (cell.text) {
      const char *text = (const char *)grid->text.data + (size_t)cell.text - 1;
      print_cell(grid, plan, column, row_at(grid, row), (kp_style)cell.style, text, &owed);
    } else {
      owed += plan->widths[column] + plan->gap;
    }
  }
  fputc('\n', grid->screen->out);
}

static void name_dropped_columns(const kp_grid *grid, const layout *plan) {
  char titles[512] = "";
  for (size_t column = 0; column < grid->column_count; column++) {
    size_t used = strlen(titles);
    if (grid->widths[column] && !plan->widths[column]) {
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
    layout plan = lay_out(grid);
    find_siblings(grid);
    print_row(grid, &plan, grid->row_count);
    for (size_t row = 0; row < grid->row_count && !ferror(grid->screen->out); row++) {
      print_row(grid, &plan, row);
    }
    name_dropped_columns(grid, &plan);
  }
  free(grid->rows.data);
  free(grid->cells.data);
  free(grid->text.data);
  *grid = (kp_grid){.screen = grid->screen, .columns = grid->columns};
  return ok;
}
