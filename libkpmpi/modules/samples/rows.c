#include "libkpmpi/modules/samples/rows.h"

#include <sys/param.h>

#include "formats/base/hash.h"
#include "formats/base/u128.h"
#include "libkpmpi/base/labels.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/modules/sites/stack_label.h"
#include "libkpmpi/modules/sites/tables.h"

enum {
  MAX_WHOLE_ROWS = 4096,
  MAX_WHOLE_FRAMES = 64 << 10, /* of all those rows, at about 7 bytes of text each */
  MAX_SHORT_ROWS = 4096,
  MAX_ROWS = 16384,
  MAX_FUNCTIONS = 2048,
  SIGHTINGS = 1 << 15,
};

typedef struct kp_compiled_function {
  uint32_t stack;
  _Atomic uint64_t self;
  _Atomic uint64_t total;
} function;

static kp_sample_tables tables;
static kp_pool rows;
static kp_map rows_by_hash;
static kp_pool functions;
static kp_map functions_by_hash;

static bool ranks_are_joined(void) { return kp_self()->size > KP_MAX_RANKS_SAMPLED_APART; }

/* Two of a few thousand keys do not share a hash of 64 bits, so the keys are not kept. */
static void *find(const kp_map *map, uint64_t hash) {
  return kp_map_next(map, hash, &(uint64_t){hash});
}

static function *function_of(kp_unwound_frame frame) {
  frame.address = frame.function + 1;
  uint64_t hash = kp_stack_hash(&frame, 1, false);
  function *found = find(&functions_by_hash, hash);
  if (!found && kp_pool_count(&functions) < MAX_FUNCTIONS && kp_map_reserve(&functions_by_hash) &&
      (found = kp_pool_next(&functions, sizeof *found))) {
    found->stack = kp_stack_label(&frame, 1, false);
    kp_map_insert(&functions_by_hash, hash, found);
    kp_pool_publish(&functions);
  }
  return found;
}

/* Each function once, the innermost first. */
static void list_functions(kp_sample_row *row, const kp_unwound *stack) {
  row->functions = kp_keep(stack->count * sizeof(function *), _Alignof(function *));
  for (uint32_t i = 0; row->functions && i < stack->count; i++) {
    if (stack->frames[i].binary->is_runtime) {
      continue;
    }
    function *found = function_of(stack->frames[i]);
    if (!found) {
      return;
    }
    uint32_t place = 0;
    while (place < row->function_count && row->functions[place] != found) {
      place++;
    }
    row->functions[place] = found;
    row->function_count += place == row->function_count;
  }
}

static uint64_t hash_of(const kp_node *node, const kp_unwound *stack) {
  return kp_hash_mix(stack ? kp_stack_hash(stack->frames, stack->count, stack->is_whole) : 0,
                     node->id);
}

static kp_sample_row *add_labelled_row(const kp_node *node, uint64_t hash, uint32_t label) {
  bool has_room = kp_pool_count(&rows) < MAX_ROWS && kp_map_reserve(&rows_by_hash);
  kp_sample_row *row = has_room ? kp_pool_next(&rows, sizeof *row) : NULL;
  if (row) {
    row->node = node;
    row->stack = label;
    kp_map_insert(&rows_by_hash, hash, row);
    kp_pool_publish(&rows);
  }
  return row;
}

static kp_sample_row *add_row(const kp_node *node, const kp_unwound *stack) {
  uint32_t label = stack ? kp_stack_label(stack->frames, stack->count, stack->is_whole) : 0;
  kp_sample_row *row = add_labelled_row(node, hash_of(node, stack), label);
  if (row && stack && ranks_are_joined()) {
    list_functions(row, stack);
  }
  return row;
}

kp_sample_row *kp_sample_row_of_system(const kp_node *node) {
  enum { HASH_OF_NO_STACK = 2 }; /* those of stacks are odd */
  uint64_t hash = kp_hash_mix(HASH_OF_NO_STACK, node->id);
  kp_sample_row *row = find(&rows_by_hash, hash);
  const kp_label *label = row ? NULL : kp_label_own(KP_SYSTEM_STACK);
  return label ? add_labelled_row(node, hash, label->id) : row;
}

/* Rows cannot be given back, so the second half of the room is kept for stacks that come often: a
 * stack must be seen twice as many times for each further sixteenth. A late phase of a long run
 * then still finds room. */
static bool earns_whole_row(uint64_t hash, uint32_t frame_count) {
  static uint8_t sightings[SIGHTINGS];
  static uint32_t whole_rows;
  static uint32_t whole_frames;
  uint32_t by_rows = whole_rows * 16 / MAX_WHOLE_ROWS;
  uint32_t by_frames = whole_frames * 16 / MAX_WHOLE_FRAMES;
  uint32_t sixteenths = by_rows > by_frames ? by_rows : by_frames;
  if (sixteenths >= 16) {
    return false;
  }
  if (sixteenths >= 8) {
    uint8_t *seen = &sightings[hash % SIGHTINGS];
    if (++*seen <= 1U << (sixteenths - 8)) {
      return false;
    }
    *seen = 0;
  }
  whole_rows++;
  whole_frames += frame_count;
  return true;
}

static void keep_innermost_frames(kp_unwound *stack) {
  uint32_t count = 1;
  while (count < stack->count && stack->frames[count - 1].binary->is_runtime) {
    count++;
  }
  stack->count = count;
  stack->is_whole = false;
}

kp_sample_row *kp_sample_row_of(const kp_node *node, kp_unwound *stack) {
  static uint32_t short_rows;
  kp_sample_row *row = NULL;
  if (stack && stack->count > 0) {
    kp_stack_simplify(stack);
    uint64_t hash = hash_of(node, stack);
    row = find(&rows_by_hash, hash);
    if (!row && earns_whole_row(hash, stack->count)) {
      row = add_row(node, stack);
    }
    if (!row) {
      keep_innermost_frames(stack);
      row = find(&rows_by_hash, hash_of(node, stack));
    }
    if (!row && short_rows < MAX_SHORT_ROWS) {
      short_rows++;
      row = add_row(node, stack);
    }
  }
  if (!row) {
    row = find(&rows_by_hash, hash_of(node, NULL));
  }
  return row ? row : add_row(node, NULL);
}

void kp_sample_row_add(kp_sample_row *row, kp_sample_part part, uint64_t amount) {
  if (!row) {
    return;
  }
  KP_ADD(row->parts[part], amount);
  if (part <= KP_PART_SYSTEM && row->function_count > 0) {
    KP_ADD(row->functions[0]->self, amount);
    for (uint32_t i = 0; i < row->function_count; i++) {
      KP_ADD(row->functions[i]->total, amount);
    }
  }
}

void kp_sample_row_adopt(kp_sample_row *row, const kp_node *node, kp_sample_part part) {
  kp_sample_row *waiting = find(&rows_by_hash, hash_of(node, NULL));
  if (row && waiting && row != waiting) {
    kp_sample_row_add(row, part, atomic_exchange(&waiting->parts[part], 0));
  }
}

void kp_sample_row_claim_blocks(kp_sample_row *row, uint64_t ns) {
  kp_sample_row *stackless = kp_sample_row_of(row->node, NULL);
  if (stackless && stackless != row) {
    KP_ADD(stackless->claim, ns);
    KP_ADD(row->claim, ns);
    atomic_store(&row->stackless, stackless);
  }
}

/* What a claim gets of a part of the stackless row. Chance cannot make the claims much too small,
 * so whatever goes far beyond them keeps no stack. */
static uint64_t granted(const kp_sample_row *stackless, kp_sample_part part, uint64_t claim) {
  enum { MOST_A_CLAIM = 3 };
  uint64_t blocked = KP_LOAD(stackless->parts[KP_PART_BLOCKED]);
  uint64_t claims = MAX(KP_LOAD(stackless->claim), blocked / MOST_A_CLAIM);
  return claim ? (uint64_t)((kp_u128)KP_LOAD(stackless->parts[part]) * claim / MAX(claims, claim))
               : 0;
}

static uint64_t part_of(const kp_sample_row *row, kp_sample_part part) {
  uint64_t own = KP_LOAD(row->parts[part]);
  if (part != KP_PART_BLOCKED && part != KP_PART_WAKE_UP) {
    return own;
  }
  const kp_sample_row *stackless = atomic_load(&row->stackless);
  if (stackless) {
    return own + granted(stackless, part, KP_LOAD(row->claim));
  }
  uint64_t given = row->stack ? 0 : granted(row, part, KP_LOAD(row->claim));
  return own - MIN(given, own);
}

static void write_rows(const kp_snapshot *snapshot) {
  const kp_metric metrics[KP_PART_COUNT] = {
      [KP_PART_SYSTEM] = tables.system,         [KP_PART_CORE_WAIT] = tables.core_wait,
      [KP_PART_BLOCKED] = tables.blocked,       [KP_PART_WORKERS] = tables.workers,
      [KP_PART_READ_BYTES] = tables.read_bytes, [KP_PART_WRITTEN_BYTES] = tables.written_bytes};
  uint32_t rank = ranks_are_joined() ? KP_NONE : kp_self()->rank;
  for (uint32_t id = 0; id < kp_pool_count(&rows); id++) {
    kp_sample_row *row = kp_pool_at(&rows, id, sizeof *row);
    uint64_t parts[KP_PART_COUNT];
    uint64_t time = 0;
    bool is_empty = true;
    for (int part = 0; part < KP_PART_COUNT; part++) {
      parts[part] = part_of(row, (kp_sample_part)part);
      time += part <= KP_PART_BLOCKED ? parts[part] : 0;
      is_empty &= parts[part] == 0;
    }
    parts[KP_PART_CORE_WAIT] += parts[KP_PART_WAKE_UP];
    if (!is_empty && kp_snapshot_row(snapshot, row->node, row->stack, rank)) {
      kp_snapshot_cell(snapshot, tables.time, time);
      for (int part = KP_PART_SYSTEM; part < KP_PART_COUNT; part++) {
        if (metrics[part] != KP_NO_METRIC) {
          kp_snapshot_cell(snapshot, metrics[part], parts[part]);
        }
      }
    }
  }
}

static void write_functions(const kp_snapshot *snapshot) {
  for (uint32_t id = 0; id < kp_pool_count(&functions); id++) {
    function *at = kp_pool_at(&functions, id, sizeof *at);
    if (kp_snapshot_row(snapshot, NULL, at->stack, 0)) {
      kp_snapshot_cell(snapshot, tables.compiled_self, KP_LOAD(at->self));
      kp_snapshot_cell(snapshot, tables.compiled_total, KP_LOAD(at->total));
    }
  }
}

void kp_sample_rows_declare(void) {
  kp_declare_sample_table("samples", write_rows);
  tables = kp_declare_sample_table("compiled_functions", write_functions);
}
