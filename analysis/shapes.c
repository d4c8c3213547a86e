#include "analysis/shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "formats/model/estimates.h"

typedef struct {
  const kp_profile *profile;
  kp_shape_table table;
} source;

static double figure(const source *from, kp_metric metric, uint32_t row) {
  return (double)kp_get(from->profile, metric, row);
}

static double summed(const source *from, kp_metric metric, uint32_t row) {
  return (double)kp_gpu_stat(from->profile, metric, row).sum;
}

static kp_shape read_shape(const source *from, uint32_t row) {
  const kp_shape_table *table = &from->table;
  kp_shape shape = {.node = kp_row_key(from->profile, table->table, row).node,
                    .row = row,
                    .launch_ns =
                        summed(from, table->timed, row) / summed(from, table->timed_launches, row),
                    .grid = {figure(from, table->grid_x, row), figure(from, table->grid_y, row),
                             figure(from, table->grid_z, row)},
                    .block = {figure(from, table->block_x, row), figure(from, table->block_y, row),
                              figure(from, table->block_z, row)},
                    .registers = figure(from, table->registers, row),
                    .shared_bytes = figure(from, table->static_shared, row) +
                                    figure(from, table->dynamic_shared, row),
                    .local_bytes = NAN,
                    .occupancy = NAN,
                    .multiprocessors = NAN,
                    .room = NAN};
  shape.blocks = shape.grid[0] * shape.grid[1] * shape.grid[2];
  shape.threads = shape.block[0] * shape.block[1] * shape.block[2];
  if (figure(from, table->warp_slots, row) > 0) {
    shape.local_bytes = figure(from, table->local, row);
    shape.occupancy =
        figure(from, table->resident_warps, row) / figure(from, table->warp_slots, row);
    shape.multiprocessors = figure(from, table->multiprocessors, row);
    shape.room = shape.multiprocessors * figure(from, table->resident_blocks, row);
  }
  return shape;
}

/* The rows hold only the launches that were timed. Where a node's time is partly an estimate, they
 * share that out. */
static bool set_times(const source *from, kp_shapes *shapes) {
  const kp_profile *profile = from->profile;
  double *timed = calloc(kp_row_count(profile, KP_TABLE_NODES), sizeof *timed);
  if (!timed) {
    return false;
  }
  for (uint32_t row = 0; row < shapes->count; row++) {
    timed[shapes->items[row].node] += summed(from, from->table.timed, row);
  }
  for (uint32_t row = 0; row < shapes->count; row++) {
    kp_shape *shape = &shapes->items[row];
    double time = summed(from, from->table.timed, row);
    if (time > 0 && kp_gpu_error(profile, KP_NODE_GPU_SELF, shape->node).sum > 0) {
      time *= summed(from, KP_NODE_GPU_SELF, shape->node) / timed[shape->node];
    }
    shape->time_ns = time / profile->head.ranks;
  }
  free(timed);
  return true;
}

static int compare_kernels(const source *from, const kp_shape *a, const kp_shape *b) {
  const kp_profile *profile = from->profile;
  KP_ORDER_BY(kp_row_key(profile, from->table.table, a->row).tag,
              kp_row_key(profile, from->table.table, b->row).tag)
  int order = kp_compare_names(kp_node_label(profile, a->node), kp_node_kind(profile, a->node),
                               kp_node_label(profile, b->node), kp_node_kind(profile, b->node));
  if (order != 0) {
    return order;
  }
  return strcmp(kp_row_label(profile, from->table.table, a->row),
                kp_row_label(profile, from->table.table, b->row));
}

static int by_time(const void *left, const void *right, void *context) {
  const source *from = context;
  const kp_shape *a = left;
  const kp_shape *b = right;
  KP_ORDER_BY(b->time_ns, a->time_ns)
  int order = compare_kernels(from, a, b);
  return order ? order : kp_compare_paths(from->profile, a->node, b->node);
}

static int by_kernel(const void *left, const void *right, void *from) {
  int order = compare_kernels(from, left, right);
  return order ? order : by_time(left, right, from);
}

static void join_paths(source *from, kp_shapes *shapes) {
  qsort_r(shapes->items, shapes->count, sizeof *shapes->items, by_kernel, from);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < shapes->count; i++) {
    if (kept > 0 && compare_kernels(from, &shapes->items[kept - 1], &shapes->items[i]) == 0) {
      shapes->items[kept - 1].time_ns += shapes->items[i].time_ns;
    } else {
      shapes->items[kept++] = shapes->items[i];
    }
  }
  shapes->count = kept;
}

kp_shapes kp_shapes_of(const kp_profile *profile) {
  source from = {profile, kp_shape_table_of(&profile->schema)};
  uint32_t count = kp_row_count(profile, from.table.table);
  kp_shapes shapes = {malloc((count + 1) * sizeof *shapes.items), count};
  for (uint32_t row = 0; shapes.items && row < count; row++) {
    shapes.items[row] = read_shape(&from, row);
  }
  if (!shapes.items || (count > 0 && !set_times(&from, &shapes))) {
    free(shapes.items);
    return (kp_shapes){0};
  }
  join_paths(&from, &shapes);
  qsort_r(shapes.items, shapes.count, sizeof *shapes.items, by_time, &from);
  return shapes;
}

kp_extents_text kp_extents(const double extents[3]) {
  kp_extents_text result;
  size_t length = (size_t)snprintf(result.text, sizeof result.text, "%.0f", extents[0]);
  for (int i = 1; i < 3 && extents[i] * extents[2] > 1; i++) {
    length +=
        (size_t)snprintf(result.text + length, sizeof result.text - length, "x%.0f", extents[i]);
  }
  return result;
}
