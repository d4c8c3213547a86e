/* How a grid keeps its cells: shared by grid.c, which fills it, and grid_print.c. */
#ifndef KP_GRID_STORE_H
#define KP_GRID_STORE_H

#include "formats/model/label.h"
#include "kpreport/render/text/grid.h"

enum {
  LONGEST_LABEL = 100, /* without --full-names, however wide the screen */
  DECENT_LABEL = 32,
  DECENT_SHARED_LABEL = 26,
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
  uint32_t text; /* one past its offset; 0 for an empty cell */
  uint8_t style;
  bool plain; /* printable ASCII */
} grid_cell;

static inline bool is_flexible(const kp_grid *grid, size_t column) {
  return grid->columns[column].type >= KP_GRID_LABEL;
}

static inline size_t tree_column(const kp_grid *grid) {
  size_t column = 0;
  while (column < grid->column_count && grid->columns[column].type != KP_GRID_LABEL) {
    column++;
  }
  return column;
}

static inline grid_row *row_at(const kp_grid *grid, size_t row) {
  return (grid_row *)(void *)grid->rows.data + row;
}

static inline grid_cell *cells_of(const kp_grid *grid, size_t row) {
  return (grid_cell *)(void *)grid->cells.data + row * grid->column_count;
}

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline size_t indent_of(size_t depth, size_t max_levels) {
  return depth > max_levels ? max_levels * LEVEL + DEPTH_MARK : depth * LEVEL;
}

static inline kp_shown_label shorten(const kp_grid *grid, size_t column, const char *text,
                                     size_t width) {
  return grid->columns[column].type == KP_GRID_PATH ? kp_label_tail(text, width)
                                                    : kp_label_short(text, width);
}

#endif
