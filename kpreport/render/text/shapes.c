#include "kpreport/render/text/shapes.h"

#include <stdlib.h>

#include "analysis/shapes.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/text/cells.h"

enum { TIME, LAUNCH, GRID, BLOCK, REGISTERS, SHARED, LOCAL, OCCUPANCY, FILL, NAME };

static const kp_grid_column columns[] = {[TIME] = {"gpu", KP_GRID_FIGURE, 0},
                                         [LAUNCH] = {"each", KP_GRID_FIGURE, 8},
                                         [GRID] = {"grid", KP_GRID_FIGURE, 1},
                                         [BLOCK] = {"block", KP_GRID_FIGURE, 2},
                                         [REGISTERS] = {"regs", KP_GRID_FIGURE, 5},
                                         [SHARED] = {"shared", KP_GRID_FIGURE, 7},
                                         [LOCAL] = {"local", KP_GRID_FIGURE, 6},
                                         [OCCUPANCY] = {"occup", KP_GRID_FIGURE, 3},
                                         [FILL] = {"fill", KP_GRID_FIGURE, 4},
                                         [NAME] = {"name", KP_GRID_LABEL, KP_GRID_KEY},
                                         {0}};

static void add_shape(const kp_text_view *view, kp_grid *grid, const kp_shape *shape) {
  kp_grid_row(grid);
  kp_cell(grid, TIME, kp_duration(shape->time_ns));
  kp_cell(grid, LAUNCH, kp_duration(shape->launch_ns));
  kp_grid_set(grid, GRID, KP_PLAIN, kp_extents(shape->grid).text);
  kp_grid_set(grid, BLOCK, KP_PLAIN, kp_extents(shape->block).text);
  kp_cell(grid, REGISTERS, kp_count(shape->registers));
  kp_cell(grid, SHARED, kp_size(shape->shared_bytes));
  kp_cell(grid, LOCAL, kp_size(shape->local_bytes));
  kp_cell(grid, OCCUPANCY, kp_percent(100 * shape->occupancy));
  kp_cell(grid, FILL, kp_percent(100 * kp_shape_fill(shape)));
  kp_cell_name(view, grid, NAME, KP_PLAIN, shape->node);
}

void kp_print_shapes(const kp_text_view *view) {
  kp_shapes shapes = kp_shapes_of(view->profile);
  kp_check_memory(shapes.items);
  double floor_ns = kp_floor_ns(view->profile, view->options.limits.threshold_pct);
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  for (uint32_t i = 0; i < shapes.count && shapes.items[i].time_ns >= floor_ns; i++) {
    add_shape(view, &grid, &shapes.items[i]);
  }
  bool has_rows = grid.row_count > 0;
  kp_print_table(&grid, "Launches on the GPU");
  if (has_rows) {
    kp_screen_say(&view->screen, KP_DIM,
                  "occup is the share of a multiprocessor's warps that the kernel can keep "
                  "resident. fill is how much of that room on the whole GPU its grid takes.");
  } else if (shapes.count == 0 && view->device_timed) {
    kp_screen_say(&view->screen, KP_DIM, "This input has no grids, registers or occupancy.");
  }
  free(shapes.items);
}
