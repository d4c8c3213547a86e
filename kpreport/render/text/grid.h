/* A table of text, aligned and fitted to the screen. Fill it row by row, then print it:
 *
 *   enum { TIME, NAME };
 *   static const kp_grid_column columns[] = {
 *       [TIME] = {"time", KP_GRID_FIGURE, 0}, [NAME] = {"name", KP_GRID_LABEL, 0}, {0}};
 *   kp_grid grid = {.screen = screen, .columns = columns};
 *   kp_grid_row(&grid);
 *   kp_grid_set(&grid, TIME, KP_PLAIN, kp_duration(ns).text);
 *   kp_grid_set(&grid, NAME, KP_PLAIN, label);
 *   kp_grid_print(&grid);
 *
 * The grid copies its text and escapes control characters. A column in which nothing was set is
 * left out. */
#ifndef KP_GRID_H
#define KP_GRID_H

#include "formats/base/buffer.h"
#include "kpreport/render/text/screen.h"

enum { KP_GRID_MAX_COLUMNS = 32 };

/* Columns that do not fit are named in a note. If a column has this as its `spare`, they are shown
 * beside it in a second table instead. */
enum { KP_GRID_KEY = -1 };

typedef enum {
  KP_GRID_FIGURE, /* aligned right */
  KP_GRID_WORD,   /* aligned left, never shortened */
  KP_GRID_LABEL,  /* shortened to fit; the first of these carries the tree */
  KP_GRID_PATH,   /* loses its beginning to fit */
} kp_grid_type;

typedef struct {
  const char *title; /* NULL ends the list */
  kp_grid_type type;
  int spare; /* on a narrow screen the highest go first; 0 always stays, as does KP_GRID_KEY */
} kp_grid_column;

/* Set the first two members, and leave the rest zero. */
typedef struct {
  const kp_screen *screen;
  const kp_grid_column *columns;
  size_t column_count;
  size_t row_count;
  size_t widths[KP_GRID_MAX_COLUMNS];
  struct kp_grid_row *rows;
  struct kp_grid_cell *cells;
  kp_buffer text;
} kp_grid;

/* Starts a row: at the top, or `depth` levels down in a tree whose rows come depth first. */
void kp_grid_row(kp_grid *grid);
void kp_grid_tree_row(kp_grid *grid, size_t depth);

/* Each sets a cell of the newest row. */
void kp_grid_set(kp_grid *grid, size_t column, kp_style style, const char *text);
void kp_grid_format(kp_grid *grid, size_t column, kp_style style, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Prints the grid, unless it has no rows, and frees it. */
void kp_grid_print(kp_grid *grid);

#endif
