#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/render/text/grid_store.h"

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

static size_t plain_length(const char *text) {
  size_t length = 0;
  while (text[length] >= ' ' && text[length] <= '~') {
    length++;
  }
  return length;
}

void kp_grid_set(kp_grid *grid, size_t column, kp_style style, const char *text) {
  size_t length = plain_length(text);
  size_t width = length;
  bool plain = text[length] == '\0' && length <= LONGEST_LABEL;
  kp_shown_label shortened;
  if (!plain) {
    if (is_flexible(grid, column) && !grid->screen->full_names) {
      shortened = shorten(grid, column, text, LONGEST_LABEL);
      text = shortened.text;
    }
    length = strlen(text);
    width = kp_text_width(text, length);
  }
  size_t offset = grid->text.size;
  if (length == 0 || grid->failed) {
    return;
  }
  if (offset >= UINT32_MAX || !kp_buffer_append(&grid->text, text, length + 1)) {
    grid->failed = true;
    return;
  }
  cells_of(grid, grid->row_count - 1)[column] =
      (grid_cell){(uint32_t)offset + 1, (uint8_t)style, plain};
  size_t depth = row_at(grid, grid->row_count - 1)->depth;
  if (depth > 0 && column == tree_column(grid)) {
    width += indent_of(depth, MAX_LEVELS);
  }
  if (grid->widths[column] == 0) {
    grid->widths[column] = strlen(grid->columns[column].title);
  }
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
