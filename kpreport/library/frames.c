/* libkpmpi_read's whole tables, by their names. */
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/library/computed_frames.h"
#include "kpreport/library/stored_frames.h"

/* One has a `fill`, or else is a stored `table`. */
typedef struct {
  const char *name;
  kp_table table;
  void (*fill)(kp_frame *frame, const kpmpi_profile *profile);
} named_frame;

static const named_frame fixed_frames[] = {
    {"run", .table = KP_TABLE_RUN},
    {"metadata", .table = KP_TABLE_META},
    {"ranks", .table = KP_TABLE_RANKS},
    {"tree", .table = KP_TABLE_NODES},
    {"kernels", .table = KP_TABLE_LABELS},
    {"sections", .table = KP_TABLE_SECTIONS},
    {"memory", .table = KP_TABLE_SPACES},
    {"allocations", .table = KP_TABLE_ALLOCS},
    {"warnings", .table = KP_TABLE_WARNINGS},
    {"steps", .fill = kp_fill_with_steps},
    {"functions", .fill = kp_fill_with_functions},
    {"efficiency", .fill = kp_fill_with_efficiency},
    {"waits", .fill = kp_fill_with_waits},
    {"causes", .fill = kp_fill_with_causes},
    {"peers", .fill = kp_fill_with_peers},
};

enum { FIXED_FRAMES = sizeof fixed_frames / sizeof *fixed_frames };

static bool is_fixed(const char *name) {
  for (size_t i = 0; i < FIXED_FRAMES; i++) {
    if (strcmp(name, fixed_frames[i].name) == 0) {
      return true;
    }
  }
  return false;
}

/* The fixed ones, and then the tables that the profile describes. Past those, the name is NULL. */
static named_frame frame_at(const kpmpi_profile *profile, size_t index) {
  if (index < FIXED_FRAMES) {
    return fixed_frames[index];
  }
  const kp_schema *schema = &profile->model->schema;
  size_t next = FIXED_FRAMES;
  for (kp_table table = KP_TABLE_COUNT; table < schema->table_count; table++) {
    if (!is_fixed(schema->tables[table].name) && next++ == index) {
      return (named_frame){schema->tables[table].name, .table = table};
    }
  }
  return (named_frame){0};
}

const char *kpmpi_read_frame_name(const kpmpi_profile *profile, size_t index) {
  return frame_at(profile, index).name;
}

/* One call of the library. */
typedef struct {
  const kpmpi_profile *profile;
  const char *name; /* NULL for the nodes by rank */
  const uint32_t *ranks;
  size_t rank_count;
  kpmpi_frame *result;
  kp_error error;
} request;

static bool fill_named(kp_frame *frame, request *asked) {
  named_frame each;
  for (size_t i = 0; (each = frame_at(asked->profile, i)).name; i++) {
    if (strcmp(each.name, asked->name) != 0) {
      continue;
    }
    if (each.fill) {
      each.fill(frame, asked->profile);
    } else {
      kp_fill_with_table(frame, asked->profile, each.table);
    }
    return true;
  }
  return KP_FAIL(&asked->error, "this run has no table '%s'", asked->name);
}

static bool fill_by_rank(kp_frame *frame, request *asked) {
  if (!asked->ranks) {
    return kp_fill_with_nodes_by_rank(frame, asked->profile, NULL, &asked->error);
  }
  kp_rank_set ranks = kp_rank_set_new(asked->profile->model->head.run_ranks);
  bool ok = true;
  for (size_t i = 0; ok && i < asked->rank_count; i++) {
    if (asked->ranks[i] < ranks.size) {
      kp_rank_set_add(&ranks, asked->ranks[i]);
    } else {
      ok = KP_FAIL(&asked->error, "this run has no rank %u", asked->ranks[i]);
    }
  }
  ok = ok && kp_fill_with_nodes_by_rank(frame, asked->profile, &ranks, &asked->error);
  kp_rank_set_free(&ranks);
  return ok;
}

static void build(void *context) {
  request *asked = context;
  kp_frame *frame = kp_frame_new();
  bool ok = asked->name ? fill_named(frame, asked) : fill_by_rank(frame, asked);
  kpmpi_frame *result = kp_frame_finish(frame);
  if (ok) {
    asked->result = result;
  } else {
    kpmpi_read_free_frame(result);
  }
}

static kpmpi_frame *answer(request asked, char *error, size_t error_size) {
  bool had_memory = kp_catch_out_of_memory(build, &asked);
  if (!asked.result) {
    kp_give_error(error, error_size, had_memory ? asked.error.text : "out of memory");
  }
  return asked.result;
}

kpmpi_frame *kpmpi_read_frame(const kpmpi_profile *profile, const char *name, char *error,
                              size_t error_size) {
  return answer((request){.profile = profile, .name = name}, error, error_size);
}

kpmpi_frame *kpmpi_read_nodes_by_rank(const kpmpi_profile *profile, const uint32_t *ranks,
                                      size_t rank_count, char *error, size_t error_size) {
  return answer((request){.profile = profile, .ranks = ranks, .rank_count = rank_count}, error,
                error_size);
}
