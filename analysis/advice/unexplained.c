/* The time outside kernels and copies that no finding accounts for. */
#include <string.h>

#include "analysis/advice/rules.h"

/* Sums it by label, and returns the whole. */
static double tally_unexplained(kp_adviser *adviser) {
  const kp_profile *profile = adviser->profile;
  double waiting = kp_unexplained_waiting(adviser);
  double mpi_share = waiting > 0 ? waiting / (waiting + adviser->explained_waiting) : 0;
  double on_host = 0;
  for (uint32_t position = 0; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    kp_kind kind = kp_node_kind(profile, node);
    if (!adviser->outermost[node] || kp_kind_is_kokkos(kind) || kp_is_math_routine(adviser, node)) {
      continue;
    }
    double time = kp_unexplained(adviser, node);
    if (kind == KP_KIND_MPI) {
      time *= mpi_share;
    } else {
      time = fmax(time - round(kp_tree_tool_self_ns(&adviser->tree, node) / adviser->ranks), 0);
      on_host += time;
    }
    kp_tally_node(adviser, node, time);
  }
  return fmax(kp_beyond_concurrent_work(adviser, on_host), 0) + waiting;
}

static void describe_part(kp_line *line, const kp_adviser *adviser, const kp_tally *part,
                          double time) {
  const kp_profile *profile = adviser->profile;
  kp_kind kind = kp_node_kind(profile, part->node);
  kp_shown_label label = kp_mention(kp_node_label(profile, part->node));
  kp_line_add(line, "%s ", kp_share_of_run(adviser, time).text);
  if (kind == KP_KIND_MPI) {
    kp_line_add(line, "in %s", label.text);
  } else if (kind == KP_KIND_FENCE) {
    kp_line_add(line, "in the fence \"%s\"", label.text);
  } else if (kind == KP_KIND_ROOT) {
    kp_line_add(line, "outside all regions and kernels");
  } else {
    kp_line_add(line, "outside kernels in region \"%s\"", label.text);
  }
  if (kp_holds_untimed_mpi_setup(adviser, part->node)) {
    kp_line_add(line, " (with MPI_Init or MPI_Finalize, which this run did not time)");
  }
}

static const char *next_step(const kp_adviser *adviser, const kp_tally *largest) {
  if (kp_node_kind(adviser->profile, largest->node) == KP_KIND_MPI) {
    return "kpreport waits";
  }
  return adviser->sampled.period_ns > 0 ? "kpreport functions" : "kpreport top-down";
}

void kp_note_unexplained(kp_adviser *adviser) {
  double time = round(tally_unexplained(adviser));
  adviser->findings->unexplained_ns = time;
  uint32_t count = kp_heaviest_tallies(adviser);
  if (count == 0 || !(time >= 0.1 * adviser->wall)) {
    return;
  }
  kp_line line = {""};
  kp_line_add(&line, "No finding accounts for %s, %s of the run. The largest part is ",
              kp_duration(time).text, kp_share_of_run(adviser, time).text);
  for (uint32_t i = 0; i < count; i++) {
    double part = fmin(adviser->tallies[i].weight, time);
    if (i == 0 || part >= 0.02 * adviser->wall) {
      const char *const joints[] = {"", ", followed by ", " and "};
      kp_line_add(&line, "%s", joints[i]);
      describe_part(&line, adviser, &adviser->tallies[i], part);
    }
  }
  double without_core = adviser->bad_binding_found ? 0 : fmin(kp_turn_taking_time(adviser), time);
  if (without_core >= 0.02 * adviser->wall) {
    kp_line_add(&line, ". For %s of the run, the code outside kernels waited for a core",
                kp_share_of_run(adviser, without_core).text);
  }
  kp_line_add(&line, ". See %s.", next_step(adviser, adviser->tallies));
  adviser->findings->unexplained = strdup(line.text);
  adviser->failed |= !adviser->findings->unexplained;
}
