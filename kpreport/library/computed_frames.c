#include "kpreport/library/computed_frames.h"

#include <stddef.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/series/steps.h"
#include "analysis/waits/efficiency.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"
#include "kpreport/library/stored_frames.h"
#include "kpreport/query/views/functions.h"
#include "kpreport/query/views/late_work.h"

#define NO_WAITING "this run's waiting in MPI was not recorded"

static double seconds(double nanoseconds) { return kp_in_report_units(nanoseconds, KP_UNIT_NS); }

void kp_fill_with_steps(kp_frame *frame, const kpmpi_profile *profile) {
  kp_steps steps;
  kp_check_memory(kp_steps_find(&steps, profile->model, NULL));
  kp_frame_resize(frame, steps.bin_count);
  double *first_steps = kp_frame_integers(frame, "first_step");
  double *counts = kp_frame_integers(frame, "steps");
  double *starts = kp_frame_numbers(frame, "start_s");
  double *times = kp_frame_numbers(frame, "step_s");
  double *steady = kp_frame_integers(frame, "steady");
  kp_add_place_columns(frame);
  for (uint32_t row = 0; row < steps.bin_count; row++) {
    first_steps[row] = (double)steps.bins[row].first_step;
    counts[row] = (double)steps.bins[row].steps;
    starts[row] = seconds(steps.bins[row].start_ns);
    times[row] = seconds(steps.bins[row].step_ns);
    steady[row] = row >= steps.first_steady_bin;
    kp_set_place(frame, row, profile, steps.node);
  }
  if (steps.series.bins.count == 0) {
    kp_frame_note(frame, "this run has no figures over time");
  } else if (steps.node == KP_NONE) {
    kp_frame_note(frame, "no loop of time steps was found in this run");
  }
  kp_steps_free(&steps);
}

static void add_function_stats(kp_frame *frame, const kp_functions *functions, uint32_t ranks) {
  static const struct {
    const char *name;
    size_t member;
    kp_unit unit;
  } stats[] = {{"self_s", offsetof(kp_function, self), KP_UNIT_NS},
               {"total_s", offsetof(kp_function, total), KP_UNIT_NS},
               {"outside_kernels_s", offsetof(kp_function, outside), KP_UNIT_NS},
               {"system_s", offsetof(kp_function, system), KP_UNIT_NS},
               {"workers_s", offsetof(kp_function, workers), KP_UNIT_NS},
               {"core_wait_s", offsetof(kp_function, core_wait), KP_UNIT_NS},
               {"blocked_s", offsetof(kp_function, blocked), KP_UNIT_NS},
               {"read_bytes", offsetof(kp_function, read_bytes), KP_UNIT_BYTES},
               {"written_bytes", offsetof(kp_function, written_bytes), KP_UNIT_BYTES}};
  for (size_t i = 0; i < sizeof stats / sizeof *stats; i++) {
    kp_stat_columns columns = kp_frame_stats(frame, stats[i].name);
    for (size_t row = 0; row < functions->count; row++) {
      const void *stat = (const char *)&functions->items[row] + stats[i].member;
      kp_set_stat_cells(columns, row, *(const kp_stat *)stat, ranks, stats[i].unit);
    }
  }
}

void kp_fill_with_functions(kp_frame *frame, const kpmpi_profile *profile) {
  kp_sites *sites = kp_sites_open(profile->model);
  kp_functions functions = kp_functions_of(profile->model, sites, KP_ALL_PLACES);
  kp_frame_resize(frame, functions.count);
  int32_t *names = kp_frame_texts(frame, "function");
  int32_t *files = kp_frame_texts(frame, "file");
  double *lines = kp_frame_integers(frame, "line");
  int32_t *libraries = kp_frame_texts(frame, "library");
  for (size_t row = 0; row < functions.count; row++) {
    const kp_function *function = &functions.items[row];
    names[row] = kp_frame_text(frame, function->site.function);
    files[row] = kp_frame_text(frame, function->site.file);
    lines[row] = function->site.line ? (double)function->site.line : NAN;
    libraries[row] = kp_frame_text(frame, function->library);
  }
  add_function_stats(frame, &functions, profile->model->head.ranks);
  kp_frame_note(frame, kp_why_no_samples(profile->model));
  free(functions.items);
  kp_sites_close(sites);
}

void kp_fill_with_waits(kp_frame *frame, const kpmpi_profile *profile) {
  const kp_profile *model = profile->model;
  kp_wait_tables tables = kp_wait_tables_of(&model->schema);
  uint32_t *calls = kp_xcalloc(profile->tree.count, sizeof *calls);
  uint32_t count = 0;
  for (uint32_t position = 1; tables.wait && position < profile->tree.count; position++) {
    if (kp_node_kind(model, profile->tree.order[position]) == KP_KIND_MPI) {
      calls[count++] = profile->tree.order[position];
    }
  }
  kp_frame_resize(frame, count);
  kp_add_place_columns(frame);
  double *times = kp_frame_numbers(frame, "time_s");
  double *waits = kp_frame_numbers(frame, "wait_s");
  double *no_core = kp_frame_numbers(frame, "no_core_wait_s");
  double *transfers = kp_frame_numbers(frame, "transfer_s");
  double *unsplit = kp_frame_numbers(frame, "unsplit_s");
  double *errors = kp_frame_numbers(frame, "wait_error_s");
  for (uint32_t row = 0; row < count; row++) {
    kp_set_place(frame, row, profile, calls[row]);
    times[row] = seconds(kp_get_mean(model, KP_NODE_TIME, calls[row]));
    waits[row] = seconds(kp_get_mean(model, tables.wait, calls[row]));
    no_core[row] = seconds(kp_get_mean(model, tables.no_core, calls[row]));
    unsplit[row] = seconds(kp_get_mean(model, tables.unsplit, calls[row]));
    errors[row] = seconds(kp_get_mean(model, tables.wait_error, calls[row]));
    double rest = times[row] - waits[row] - no_core[row] - unsplit[row];
    transfers[row] = rest < 0 ? 0 : rest;
  }
  kp_frame_note(frame, tables.wait ? NULL : NO_WAITING);
  free(calls);
}

void kp_fill_with_causes(kp_frame *frame, const kpmpi_profile *profile) {
  kp_sites *sites = kp_sites_open(profile->model);
  kp_late_works causes = kp_late_work_of(profile->model, sites, KP_LEAST_CAUSE_PCT);
  kp_frame_resize(frame, causes.count);
  kp_add_place_columns(frame);
  int32_t *functions = kp_frame_texts(frame, "function");
  double *ranks = kp_frame_integers(frame, "rank");
  double *waits = kp_frame_numbers(frame, "wait_s");
  double *passed_on = kp_frame_numbers(frame, "passed_on_s");
  double *are_bounds = kp_frame_integers(frame, "is_bound");
  for (uint32_t row = 0; row < causes.count; row++) {
    const kp_late_work *cause = &causes.items[row];
    kp_set_place(frame, row, profile, cause->node);
    functions[row] = kp_frame_text(frame, cause->function ? cause->function->function : NULL);
    ranks[row] = kp_key_number(cause->rank);
    waits[row] = seconds(cause->wait_ns);
    passed_on[row] = seconds(cause->passed_on_ns);
    are_bounds[row] = cause->is_bound;
  }
  kp_frame_note(frame, causes.is_measured ? NULL : NO_WAITING);
  free(causes.items);
  kp_sites_close(sites);
}

void kp_fill_with_efficiency(kp_frame *frame, const kpmpi_profile *profile) {
  kp_efficiency efficiency = kp_efficiency_of(profile->model);
  kp_frame_resize(frame, 1);
  for (unsigned i = 0; i < KP_FACTORS; i++) {
    kp_factor factor = kp_factor_at(&efficiency, i);
    kp_frame_numbers(frame, factor.key)[0] = factor.value;
  }
  kp_frame_integers(frame, "is_bound")[0] = efficiency.is_bound;
}

void kp_fill_with_peers(kp_frame *frame, const kpmpi_profile *profile) {
  kp_table peers = kp_wait_tables_of(&profile->model->schema).peers;
  if (peers != KP_NO_TABLE) {
    kp_fill_with_table(frame, profile, peers);
    return;
  }
  static const char *const counts[] = {"from", "to", "bytes", "messages"};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    kp_frame_integers(frame, counts[i]);
  }
  kp_frame_numbers(frame, "time_s");
  kp_frame_note(frame, "this run's messages were not recorded");
}
