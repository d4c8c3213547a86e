#include "libkpmpi/modules/gpu/shapes.h"

#include "formats/base/hash.h"
#include "formats/model/shapes.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/record/facts.h"

enum { MOST_ROWS = 16384 };

typedef struct {
  const kp_node *node;
  const kp_label *function;
  uint32_t size_class;
  uint64_t most_threads; /* of the launch that the figures are from */
#define FIGURE(member, ...) _Atomic uint64_t member;
  KP_SHAPE_METRICS(FIGURE)
#undef FIGURE
} shape_row;

static kp_shape_table table;
static kp_pool rows;
static kp_map index_of_rows;

static void write_rows(const kp_snapshot *snapshot) {
  for (uint32_t id = 0; id < kp_pool_count(&rows); id++) {
    shape_row *row = kp_pool_at(&rows, id, sizeof *row);
    if (kp_snapshot_row(snapshot, row->node, row->function->id, row->size_class)) {
#define WRITE(member, ...) kp_snapshot_cell(snapshot, table.member, KP_LOAD(row->member));
      KP_SHAPE_METRICS(WRITE)
#undef WRITE
    }
  }
}

void kp_shapes_declare(void) {
  table.table = kp_declare_table(
      &(kp_table_info){
          .name = KP_SHAPE_TABLE, .has_node = true, .label = "function", .tag = "blocks_up_to"},
      write_rows);
#define DECLARE(member, key, unit_name, rule_name)                                                 \
  table.member = kp_declare_metric(&(kp_metric_info){.table = table.table,                         \
                                                     .name = (key),                                \
                                                     .unit = KP_UNIT_##unit_name,                  \
                                                     .rule = KP_RULE_##rule_name,                  \
                                                     .detail = true});
  KP_SHAPE_METRICS(DECLARE)
#undef DECLARE
}

static uint32_t size_class_of(uint64_t blocks) {
  uint32_t limit = 1;
  while (limit < blocks && limit < UINT32_C(1) << 31) {
    limit *= 2;
  }
  return limit;
}

static shape_row *add_row(kp_node *node, const char *function, size_t length) {
  static atomic_bool warned;
  if (kp_pool_count(&rows) == MOST_ROWS) {
    kp_fact_limit(&warned, NULL, "gpu-shape-limit",
                  "kernels were launched in more than 16,384 ways: the later ones are timed, but "
                  "their grids and occupancy are left out");
    return NULL;
  }
  const kp_label *label = kp_label_intern(function, length);
  shape_row *row =
      label && kp_map_reserve(&index_of_rows) ? kp_pool_next(&rows, sizeof *row) : NULL;
  if (row) {
    row->node = node;
    row->function = label;
  }
  return row;
}

static shape_row *row_of(kp_node *node, const char *function, uint32_t size_class) {
  size_t length = kp_label_length(function);
  uint64_t hash = kp_hash_bytes(function, length, (uint64_t)node->id << 32 | size_class);
  uint64_t probe = hash;
  shape_row *row = NULL;
  while ((row = kp_map_next(&index_of_rows, hash, &probe))) {
    if (row->node == node && row->size_class == size_class &&
        kp_label_is(row->function, function, length)) {
      return row;
    }
  }
  row = add_row(node, function, length);
  if (row) {
    row->size_class = size_class;
    kp_map_insert(&index_of_rows, hash, row);
    kp_pool_publish(&rows);
  }
  return row;
}

static void take_shape(shape_row *row, const kp_gpu_shape *shape) {
  KP_STORE(row->grid_x, shape->grid[0]);
  KP_STORE(row->grid_y, shape->grid[1]);
  KP_STORE(row->grid_z, shape->grid[2]);
  KP_STORE(row->block_x, shape->block[0]);
  KP_STORE(row->block_y, shape->block[1]);
  KP_STORE(row->block_z, shape->block[2]);
  KP_STORE(row->registers, shape->needs.registers);
  KP_STORE(row->static_shared, shape->needs.static_shared_bytes);
  KP_STORE(row->dynamic_shared, shape->dynamic_shared_bytes);
  KP_STORE(row->local, shape->needs.local_bytes);
  KP_STORE(row->resident_blocks, shape->needs.resident_blocks);
  KP_STORE(row->resident_warps, shape->needs.resident_warps);
  KP_STORE(row->warp_slots, shape->needs.warp_slots);
  KP_STORE(row->multiprocessors, shape->needs.multiprocessors);
  uint32_t slots = shape->needs.warp_slots;
  KP_STORE(row->occupancy, slots ? (100 * shape->needs.resident_warps + slots / 2) / slots : 0);
}

void kp_shapes_add(kp_node *node, const kp_gpu_work *work) {
  uint64_t blocks = kp_gpu_volume(work->shape.grid);
  shape_row *row = blocks > 0 ? row_of(node, work->name, size_class_of(blocks)) : NULL;
  if (!row) {
    return;
  }
  KP_ADD(row->timed_launches, 1);
  KP_ADD(row->timed, work->end_ns - work->start_ns);
  uint64_t threads = blocks * kp_gpu_volume(work->shape.block);
  if (threads > row->most_threads) {
    row->most_threads = threads;
    take_shape(row, &work->shape);
  }
}
