/* outside-kernels. Functions are judged first, wherever they run, and then what is left of each
 * region. */
#include <stdlib.h>
#include <string.h>

#include "analysis/advice/host_code.h"
#include "analysis/advice/serial_code.h"

/* What Kokkos and the tool spend around a call, in the caller's self time. */
#define DISPATCH (0.5 * KP_US)
#define SHARE_TO_REPORT 0.1
#define MOSTLY 0.85
enum { ITERATIONS = 10, FEWEST_SAMPLES = 10, FUNCTIONS_TO_TRY = 12 };

typedef struct {
  kp_adviser *adviser;
  bool *host_nodes; /* by node: its self time is the program's own, outside kernels */
  bool *busy_nodes; /* those, and the kernels and copies of the main thread */
  bool *of_label;   /* the host nodes of the label that is being looked at */
  double *excused;  /* by node: self time that is not known to be the program's own work */
  double share;     /* of the wall time, from which code is reported */
} search;

static bool holds_math_routine(const kp_adviser *adviser, uint32_t node) {
  const kp_tree_node *top = &adviser->tree.nodes[node];
  for (uint32_t position = top->position; position < top->position + top->size; position++) {
    if (kp_is_math_routine(adviser, adviser->tree.order[position])) {
      return true;
    }
  }
  return false;
}

/* On a host, Kokkos Kernels multiplies a sparse matrix and a vector in a plain loop, and only
 * samples show it. A solver's regions, which repeat or hold its other routines, may be doing that.
 */
static bool may_hide_sparse_product(const kp_adviser *adviser, uint32_t node) {
  bool repeats = kp_mean_of(adviser, KP_NODE_CALLS, node) >= ITERATIONS;
  return adviser->sampled.period_ns == 0 && kp_device_time(adviser, KP_ROOT) == 0 &&
         holds_math_routine(adviser, repeats ? KP_ROOT : node);
}

static bool back_end_is_serial(const kp_profile *profile) {
  kp_key key = {0, kp_text_find(profile, "Default Device"), 0};
  uint32_t row = key.label == KP_NONE ? KP_NONE : kp_row_find(profile, KP_TABLE_META, key);
  return row != KP_NONE && strstr(kp_get_text(profile, KP_META_VALUE, row), "Serial");
}

/* Work below the limit of nesting, and past that of nodes, was not told apart. */
static bool is_host_node(const kp_adviser *adviser, uint32_t node) {
  if (node == KP_ROOT) {
    return true;
  }
  return kp_node_kind(adviser->profile, node) == KP_KIND_REGION && adviser->outermost[node] &&
         adviser->tree.nodes[node].depth < KP_MAX_DEPTH && !kp_is_math_routine(adviser, node) &&
         strcmp(kp_node_label(adviser->profile, node), KP_OTHER_LABEL) != 0;
}

static double serial_time(const search *at, uint32_t node) {
  const kp_adviser *adviser = at->adviser;
  const kp_tree_node *nodes = adviser->tree.nodes;
  if (kp_holds_untimed_mpi_setup(adviser, node)) {
    return 0;
  }
  double time = kp_unexplained(adviser, node) - at->excused[node];
  for (uint32_t child = nodes[node].first_child; child != KP_NONE;
       child = nodes[child].next_sibling) {
    time -= kp_mean_of(adviser, KP_NODE_CALLS, child) * DISPATCH;
  }
  /* The rest may be spent waiting for the device. */
  return fmin(time, kp_mean_of(adviser, KP_NODE_TIME, node) - kp_device_time(adviser, node));
}

/* Pinning memory, and getting it from a device's driver, take long and have no hook around them.
 * Without samples that time stays unexplained, rather than being blamed on the program's loops. */
static void excuse_driver_allocations(search *at) {
  const kp_profile *profile = at->adviser->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_ALLOCS); row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
    const char *space = kp_text(profile, key.tag);
    double mib = fmax(kp_get_mean(profile, KP_ALLOC_BYTES, row) / KP_MIB, 0);
    if (strstr(space, "Pinned")) {
      at->excused[key.node] += round(mib * KP_MS);
    } else if (!kp_space_is_host(space)) {
      at->excused[key.node] += round(mib * (50 * KP_US));
    }
  }
}

static void prepare(search *at) {
  kp_adviser *adviser = at->adviser;
  for (uint32_t node = 0; node < adviser->tree.count; node++) {
    at->host_nodes[node] = is_host_node(adviser, node);
    at->excused[node] = kp_tool_work_ns(adviser->profile, node);
    at->busy_nodes[node] = !adviser->tree.nodes[node].other_threads &&
                           kp_node_kind(adviser->profile, node) != KP_KIND_MPI;
  }
  if (!kp_has_named_samples(adviser)) {
    excuse_driver_allocations(at);
  }
  if (adviser->contention_found || adviser->bad_binding_found) {
    return;
  }
  /* The little waiting for a core that every host has is a part of the code's time. */
  for (uint32_t i = 0; i < adviser->sampled.count; i++) {
    kp_stretch *stretch = &adviser->sampled.items[i];
    if (adviser->oversubscribed) {
      at->excused[stretch->node] += stretch->core_wait;
    } else {
      stretch->cpu += stretch->core_wait;
      stretch->core_wait = 0;
    }
  }
}

static uint32_t label_of(const kp_adviser *adviser, uint32_t node) {
  return kp_row_key(adviser->profile, KP_TABLE_NODES, node).label;
}

/* Selects the host nodes with the label of `like`, and returns their serial time. */
static double select_label(search *at, uint32_t like) {
  double time = 0;
  for (uint32_t position = 0; position < at->adviser->tree.count; position++) {
    uint32_t node = at->adviser->tree.order[position];
    at->of_label[node] = at->host_nodes[node] && (node == KP_ROOT) == (like == KP_ROOT) &&
                         label_of(at->adviser, node) == label_of(at->adviser, like);
    if (at->of_label[node]) {
      time += fmax(serial_time(at, node), 0);
    }
  }
  return time;
}

static void mark(kp_adviser *adviser, kp_code_scope scope, kp_stretch_use use) {
  for (uint32_t i = 0; i < adviser->sampled.count; i++) {
    const kp_stretch *stretch = &adviser->sampled.items[i];
    if (kp_in_scope(adviser, scope, i)) {
      adviser->uses[i] = use;
      kp_explain(adviser, stretch->node, use == KP_TAKEN ? stretch->cpu + stretch->blocked : 0);
    }
  }
}

static void explain_label(search *at) {
  mark(at->adviser, kp_code_in(at->of_label, NULL), KP_TAKEN);
  for (uint32_t node = 0; node < at->adviser->tree.count; node++) {
    if (at->of_label[node]) {
      kp_explain(at->adviser, node, kp_unexplained(at->adviser, node) - at->excused[node]);
    }
  }
}

/* The caller that stands for a hot function's whole task, such as writing a dump: it launches few
 * kernels, and calls nothing else that would be a finding of its own. */
static const char *enclosing_task(search *at, const char *function) {
  kp_adviser *adviser = at->adviser;
  const char *task = function;
  double task_time = kp_sum_code(adviser, kp_code_in(at->host_nodes, task)).time;
  for (int level = 0; level < KP_MAX_DEPTH; level++) {
    kp_code_scope inner = kp_code_in(at->host_nodes, function);
    kp_code_part caller = kp_largest_part(adviser, inner, KP_BY_CALLER);
    if (!caller.site || caller.time < 0.9 * kp_sum_code(adviser, inner).time ||
        strcmp(caller.site->function, "main") == 0) {
      break;
    }
    kp_code_scope outer = kp_code_in(at->host_nodes, caller.site->function);
    double time = kp_sum_code(adviser, outer).time;
    double with_kernels = kp_sum_code(adviser, kp_code_in(at->busy_nodes, outer.function)).time;
    double rival = kp_largest_other_callee(adviser, outer, function);
    if (time < MOSTLY * with_kernels || rival >= 0.8 * at->share * adviser->wall) {
      break;
    }
    function = outer.function;
    if (time >= task_time + 0.05 * at->share * adviser->wall) {
      task = function;
      task_time = time;
    }
  }
  return task;
}

static uint32_t heaviest_node(kp_adviser *adviser, kp_code_scope scope) {
  double *times = calloc(adviser->tree.count, sizeof *times);
  if (!times) {
    adviser->failed = true;
    return KP_ROOT;
  }
  for (uint32_t i = 0; i < adviser->sampled.count; i++) {
    const kp_stretch *stretch = &adviser->sampled.items[i];
    if (kp_in_scope(adviser, scope, i)) {
      times[stretch->node] += stretch->cpu + stretch->blocked;
    }
  }
  uint32_t heaviest = KP_ROOT;
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    if (times[adviser->tree.order[position]] > times[heaviest]) {
      heaviest = adviser->tree.order[position];
    }
  }
  free(times);
  return heaviest;
}

static void report_region(search *at, uint32_t node, double time, const char *remedy) {
  kp_serial_code code = {.scope = kp_code_in(at->of_label, NULL),
                         .node = node,
                         .time = time,
                         .cost = kp_beyond_concurrent_work(at->adviser, time),
                         .remedy = remedy};
  kp_report_serial_code(at->adviser, &code);
  explain_label(at);
}

/* The MPI calls of a task that is nearly all host code, such as those that gather a dump. */
static double mpi_time_of(const search *at, kp_code_scope task) {
  const kp_adviser *adviser = at->adviser;
  double all = kp_sum_code(adviser, kp_code_in(at->busy_nodes, task.function)).time;
  if (task.charged_only || kp_sum_code(adviser, task).time < MOSTLY * all) {
    return 0;
  }
  double time = 0;
  for (uint32_t i = 0; i < adviser->sampled.count; i++) {
    const kp_stretch *stretch = &adviser->sampled.items[i];
    if (kp_node_kind(adviser->profile, stretch->node) == KP_KIND_MPI &&
        adviser->outermost[stretch->node] &&
        kp_stack_find(&stretch->stack, task.function) < stretch->stack.count) {
      time += stretch->cpu + stretch->blocked;
    }
  }
  return time;
}

/* Whether the hottest line of `part` runs hardly anywhere else in `whole`. */
static bool has_own_line(kp_adviser *adviser, kp_code_scope whole, kp_code_scope part) {
  kp_code_part hottest = kp_largest_part(adviser, part, KP_BY_LINE);
  double everywhere = 0;
  for (uint32_t i = 0; hottest.site && i < adviser->sampled.count; i++) {
    const kp_stretch *stretch = &adviser->sampled.items[i];
    const kp_site *site = kp_charged_site(&stretch->stack);
    if (kp_in_scope(adviser, whole, i) && site && site->function == hottest.site->function &&
        site->line == hottest.site->line) {
      everywhere += stretch->cpu + stretch->blocked;
    }
  }
  return hottest.time >= 0.95 * everywhere;
}

/* Code that is most of one region, and runs nowhere else, is reported as that region. */
static void judge_task(search *at, kp_code_scope task) {
  kp_adviser *adviser = at->adviser;
  double time = kp_sum_code(adviser, task).time;
  double cost = kp_beyond_concurrent_work(adviser, time);
  if (!kp_matters(adviser, cost, at->share) ||
      time * adviser->ranks < FEWEST_SAMPLES * adviser->sampled.period_ns) {
    mark(adviser, task, KP_TRIED);
    return;
  }
  uint32_t node = heaviest_node(adviser, task);
  double region = select_label(at, node);
  kp_code_scope in_region = task;
  in_region.nodes = at->of_label;
  double within = kp_sum_code(adviser, in_region).time;
  bool is_most_of_region = within >= 0.5 * region && region - within < at->share * adviser->wall;
  bool is_only_there = within >= 0.95 * time || (kp_matters(adviser, within, at->share) &&
                                                 has_own_line(adviser, task, in_region));
  bool stands_for_region = node != KP_ROOT && is_most_of_region && is_only_there;
  if (stands_for_region && region < 0.5 * within) {
    /* Most of those samples are of what Kokkos and the tool spend around the region's calls. */
    mark(adviser, task, KP_TRIED);
  } else if (stands_for_region) {
    report_region(at, node, region, NULL);
  } else {
    kp_report_serial_code(
        adviser, &(kp_serial_code){task, node, time, cost, .in_mpi = mpi_time_of(at, task)});
    mark(adviser, task, KP_TAKEN);
  }
}

static void judge_functions(search *at) {
  kp_adviser *adviser = at->adviser;
  for (int tries = 0; tries < FUNCTIONS_TO_TRY; tries++) {
    kp_code_scope untried = {at->host_nodes, .untried_only = true};
    kp_code_part hot = kp_largest_part(adviser, untried, KP_BY_FUNCTION);
    if (!hot.site) {
      break;
    }
    /* A function that has a finding's worth in its callees too is judged without them. */
    kp_code_scope task = kp_code_in(at->host_nodes, hot.site->function);
    kp_code_scope own = {at->host_nodes, hot.site->function, .charged_only = true};
    double in_callees = kp_sum_code(adviser, task).time - kp_sum_code(adviser, own).time;
    if (fmin(in_callees, hot.time) >= at->share * adviser->wall ||
        strcmp(task.function, "main") == 0) {
      task = own;
    } else {
      task.function = enclosing_task(at, task.function);
    }
    judge_task(at, task);
  }
}

static void judge_regions(search *at) {
  kp_adviser *adviser = at->adviser;
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    if (at->host_nodes[node]) {
      kp_tally_node(adviser, node, serial_time(at, node));
    }
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    const kp_tally *region = &adviser->tallies[i];
    const char *remedy = NULL;
    if (!kp_matters(adviser, kp_beyond_concurrent_work(adviser, region->weight), at->share)) {
      continue;
    }
    if (may_hide_sparse_product(adviser, region->node)) {
      /* With one thread, a kernel would be no faster even if the loop is the program's own. */
      if (back_end_is_serial(adviser->profile)) {
        adviser->skipped_sparse_product = true;
        continue;
      }
      remedy = "Move its loops into kernels, unless the time is in a sparse product, which "
               "Kokkos Kernels can run as a plain loop.";
    }
    report_region(at, region->node, select_label(at, region->node), remedy);
  }
}

/* The top level also holds the program's start, so it has to be long. */
static void judge_top_level(search *at) {
  double time = select_label(at, KP_ROOT);
  double cost = kp_beyond_concurrent_work(at->adviser, time);
  if (cost >= 0.5 * KP_S && kp_matters(at->adviser, cost, 2.5 * at->share)) {
    report_region(at, KP_ROOT, time, NULL);
  }
}

void kp_advise_outside_kernels(kp_adviser *adviser) {
  if (adviser->mpi_untimed || adviser->filtered || adviser->launch_only) {
    return;
  }
  size_t nodes = adviser->tree.count;
  search at = {.adviser = adviser,
               .host_nodes = malloc(nodes),
               .busy_nodes = malloc(nodes),
               .of_label = malloc(nodes),
               .excused = calloc(nodes, sizeof(double)),
               .share = SHARE_TO_REPORT * kp_share_with_a_core(adviser)};
  adviser->failed |= !at.host_nodes || !at.busy_nodes || !at.of_label || !at.excused;
  if (!adviser->failed) {
    prepare(&at);
    if (kp_has_named_samples(adviser)) {
      judge_functions(&at);
    }
    judge_regions(&at);
    judge_top_level(&at);
  }
  free(at.host_nodes);
  free(at.busy_nodes);
  free(at.of_label);
  free(at.excused);
}
