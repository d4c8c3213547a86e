/* outside-kernels. */
#include <string.h>

#include "analysis/advice/rules.h"

/* What Kokkos and the tool spend around a call, in the caller's self time. */
#define DISPATCH (0.5 * KP_US)
/* What MPI_Init and MPI_Finalize may take of the region that calls them. */
#define MPI_SETUP (10 * KP_S)
enum { ITERATIONS = 10 };

/* Kokkos Kernels pushes these around its routines, also where a vendor's library does the work. */
static bool is_math_routine(const kp_adviser *adviser, uint32_t node) {
  const char *label = kp_node_label(adviser->profile, node);
  return kp_starts_with(label, "KokkosBlas::") || kp_starts_with(label, "KokkosSparse::") ||
         kp_starts_with(label, "KokkosLapack::");
}

static bool holds_math_routine(const kp_adviser *adviser, uint32_t node) {
  const kp_tree_node *top = &adviser->tree.nodes[node];
  for (uint32_t position = top->position; position < top->position + top->size; position++) {
    if (is_math_routine(adviser, adviser->tree.order[position])) {
      return true;
    }
  }
  return false;
}

/* On a host, Kokkos Kernels multiplies a sparse matrix and a vector in a plain loop, and no hook
 * says so. A solver's regions, which repeat or hold its other routines, may be doing that. */
static bool may_hide_sparse_product(const kp_adviser *adviser, uint32_t node) {
  bool repeats = kp_mean_of(adviser, KP_NODE_CALLS, node) >= ITERATIONS;
  return kp_device_time(adviser, KP_ROOT) == 0 &&
         holds_math_routine(adviser, repeats ? KP_ROOT : node);
}

static bool back_end_is_serial(const kp_profile *profile) {
  kp_key key = {0, kp_text_find(profile, "Default Device"), 0};
  uint32_t row = key.label == KP_NONE ? KP_NONE : kp_row_find(profile, KP_TABLE_META, key);
  return row != KP_NONE && strstr(kp_get_text(profile, KP_META_VALUE, row), "Serial");
}

/* Work below the limit of nesting, and past that of nodes, was not told apart. */
static bool is_plain_region(const kp_adviser *adviser, uint32_t node) {
  return kp_node_kind(adviser->profile, node) == KP_KIND_REGION && adviser->outermost[node] &&
         adviser->tree.nodes[node].depth < KP_MAX_DEPTH && !is_math_routine(adviser, node) &&
         strcmp(kp_node_label(adviser->profile, node), KP_OTHER_LABEL) != 0;
}

static double serial_time(const kp_adviser *adviser, uint32_t node) {
  const kp_tree_node *nodes = adviser->tree.nodes;
  double time = kp_unexplained(adviser, node);
  for (uint32_t at = nodes[node].first_child; at != KP_NONE; at = nodes[at].next_sibling) {
    time -= kp_mean_of(adviser, KP_NODE_CALLS, at) * DISPATCH;
  }
  if (kp_get(adviser->profile, KP_NODE_FLAGS, node) & KP_NODE_MPI_SETUP) {
    time -= MPI_SETUP;
  }
  /* The rest may be spent waiting for the device. */
  return fmin(time, kp_mean_of(adviser, KP_NODE_TIME, node) - kp_device_time(adviser, node));
}

/* The main thread's own time may be spent waiting for kernels that other threads run. */
static double beyond_concurrent_work(const kp_adviser *adviser, double time) {
  uint32_t others = kp_other_threads_node(adviser->profile);
  double elsewhere = others == KP_NONE ? 0 : adviser->tree.nodes[others].kokkos_ns / adviser->ranks;
  return fmin(time - elsewhere, adviser->gpu_idle);
}

static void report_serial(kp_adviser *adviser, uint32_t node, double cost, double self) {
  kp_finding finding = {.code = "outside-kernels",
                        .node = node,
                        .cost_ns = cost,
                        .remedy = "If that time is in your own loops, turn them into kernels. "
                                  "Otherwise add regions inside it to see which part is slow."};
  if (may_hide_sparse_product(adviser, node)) {
    /* With one thread, a kernel would be no faster even if the loop is the program's own. */
    if (back_end_is_serial(adviser->profile)) {
      adviser->skipped_sparse_product = true;
      return;
    }
    finding.remedy = "Move its loops into kernels, unless the time is in a sparse product, which "
                     "Kokkos Kernels can run as a plain loop.";
  }
  if (node == KP_ROOT) {
    finding.subject = "the top level";
    kp_add_finding(
        adviser, finding,
        "The top level spends %s, %s of the run, outside every region, kernel and timed MPI call.",
        kp_duration(self).text, kp_share_of_run(adviser, self).text);
  } else {
    kp_add_finding(adviser, finding,
                   "Region \"%s\" spends %s, %s of the run, outside kernels and MPI calls.",
                   kp_mention(kp_node_label(adviser->profile, node)).text, kp_duration(self).text,
                   kp_share_of_run(adviser, self).text);
  }
}

/* Pinning memory, and getting it from a device's driver, take long and have no hook around them. */
static void explain_driver_allocations(kp_adviser *adviser) {
  for (uint32_t row = 0; row < kp_row_count(adviser->profile, KP_TABLE_ALLOCS); row++) {
    kp_key key = kp_row_key(adviser->profile, KP_TABLE_ALLOCS, row);
    const char *space = kp_text(adviser->profile, key.tag);
    double mib = kp_mean_of(adviser, KP_ALLOC_BYTES, row) / KP_MIB;
    if (strstr(space, "Pinned")) {
      kp_explain(adviser, key.node, round(mib * KP_MS));
    } else if (!kp_space_is_host(space)) {
      kp_explain(adviser, key.node, round(mib * (50 * KP_US)));
    }
  }
}

void kp_advise_outside_kernels(kp_adviser *adviser) {
  if (adviser->mpi_untimed || adviser->filtered || adviser->launch_only) {
    return;
  }
  explain_driver_allocations(adviser);
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    if (is_plain_region(adviser, node)) {
      kp_tally_node(adviser, node, serial_time(adviser, node))->time +=
          kp_mean_of(adviser, KP_NODE_SELF, node);
    }
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    const kp_tally *region = &adviser->tallies[i];
    double cost = beyond_concurrent_work(adviser, region->weight);
    if (kp_matters(adviser, cost, 0.1)) {
      report_serial(adviser, region->node, cost, region->time);
    }
  }
  /* The top level also holds start-up, such as MPI_Init, so it has to be long. */
  double cost = beyond_concurrent_work(adviser, serial_time(adviser, KP_ROOT));
  if (cost >= KP_S && kp_matters(adviser, cost, 0.25)) {
    report_serial(adviser, KP_ROOT, cost, kp_mean_of(adviser, KP_NODE_SELF, KP_ROOT));
  }
}
