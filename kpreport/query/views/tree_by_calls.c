#include <stdlib.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/shown_trees.h"
#include "kpreport/query/views/symbols.h"

#define UNKNOWN_CALLERS_LABEL "[callers unknown]"

typedef struct {
  kp_row_builder rows;
  kp_sampled_time sampled;
  kp_symbols symbols;
  uint32_t *tops;   /* by recorded node: the root, or the row of the other threads */
  uint32_t *leaves; /* by recorded node: the leaf that it is or lies in, or KP_NONE */
} builder;

/* The row of the innermost of the stack's frames from `first` outwards. Frames of the runtimes in
 * between, such as those of std::function, are left out. */
static uint32_t row_of_frames(builder *build, uint32_t top, const kp_stack *stack, uint32_t first,
                              double weight) {
  uint32_t node = top;
  if (stack->is_cut || stack->charged >= stack->count) {
    node = kp_row_child(&build->rows, top, UNKNOWN_CALLERS_LABEL, KP_ROW_UNKNOWN);
  }
  uint32_t depth = 0;
  for (uint32_t frame = stack->count; frame-- > first && depth < KP_MAX_DEPTH;) {
    if (kp_frame_is_shown(stack, frame)) {
      node = kp_row_of_function(&build->rows, node, stack->frames[frame].site, weight);
      depth++;
    }
  }
  return node;
}

/* The library function that the innermost frame with a row called, or NULL. */
static const char *library_of(const kp_stack *stack) {
  uint32_t frame = 0;
  while (frame < stack->count && !kp_frame_is_shown(stack, frame)) {
    frame++;
  }
  if (frame == stack->count) {
    return kp_site_to_show(stack).function;
  }
  if (frame == 0) {
    return NULL;
  }
  const kp_stack_frame *called = &stack->frames[frame - 1];
  return called->is_nameless && called->binary[0] ? called->binary : called->site.function;
}

static void add_stretch(builder *build, const kp_stretch *stretch) {
  kp_row_builder *rows = &build->rows;
  double time = stretch->cpu + stretch->blocked + stretch->core_wait;
  if (time == 0) {
    return;
  }
  uint32_t function = row_of_frames(build, build->tops[stretch->node], &stretch->stack, 0, time);
  const char *library = library_of(&stretch->stack);
  uint32_t node = function;
  if (library && stretch->cpu + stretch->blocked > 0) {
    node = kp_row_child(rows, function, library, KP_ROW_LIBRARY);
  }
  kp_row_add_sampled(rows, node, stretch, stretch->cpu);
  if (stretch->blocked > 0) {
    kp_row_add_sampled(rows, kp_row_child(rows, node, KP_BLOCKED_LABEL, KP_ROW_OFF_CPU), stretch,
                       stretch->blocked);
  }
  if (stretch->core_wait > 0) {
    kp_row_add_sampled(rows, kp_row_child(rows, function, KP_CORE_WAIT_LABEL, KP_ROW_OFF_CPU),
                       stretch, stretch->core_wait);
  }
}

/* A gap hangs beneath the innermost function that both of its ends are in. */
static void add_gap(builder *build, uint32_t row) {
  const kp_profile *profile = build->rows.profile;
  kp_key key = kp_row_key(profile, build->sampled.tables.gaps, row);
  kp_stack from = kp_stack_of(&build->symbols, kp_text(profile, key.label));
  kp_stack to = kp_stack_of(&build->symbols, kp_text(profile, key.tag));
  uint32_t shared = 0;
  while (shared < from.count && shared < to.count) {
    const kp_site *a = &from.frames[from.count - 1 - shared].site;
    const kp_site *b = &to.frames[to.count - 1 - shared].site;
    shared += a->function == b->function;
    if (a->function != b->function || a->line != b->line) {
      break;
    }
  }
  uint32_t parent = build->tops[key.node];
  if (shared > 0) {
    parent = row_of_frames(build, parent, &from, from.count - shared, 0);
  }
  kp_line name = kp_name_of_gap(profile, &build->symbols, row);
  kp_row_add_measured(&build->rows, kp_row_child(&build->rows, parent, name.text, KP_ROW_UNKNOWN),
                      kp_take_gap(&build->sampled, profile, row));
}

static void add_to_callers(kp_profile *tree, kp_metric metric, uint32_t leaf, kp_stat stat) {
  for (uint32_t node = leaf; node != KP_ROOT && stat.sum > 0; node = kp_node_parent(tree, node)) {
    kp_put_stat(tree, metric, node, stat);
  }
}

static void add_gpu_time(builder *build, uint32_t leaf, uint32_t node, double share) {
  const kp_profile *profile = build->rows.profile;
  kp_profile *tree = build->rows.tree;
  kp_stat gpu = kp_scaled_stat(kp_gpu_stat(profile, KP_NODE_GPU, node), share);
  kp_put_stat(tree, KP_NODE_GPU_SELF, leaf, gpu);
  add_to_callers(tree, KP_NODE_GPU, leaf, gpu);
  add_to_callers(tree, kp_gpu_error_metric(tree, KP_NODE_GPU), leaf,
                 kp_scaled_stat(kp_gpu_error(profile, KP_NODE_GPU, node), share));
}

/* Adds the calls of a recorded node that came from one stack. Its device time is not kept by stack,
 * so that is shared out by the number of calls. */
static void add_leaf(builder *build, uint32_t node, const char *backtrace, kp_stat calls,
                     kp_stat time) {
  kp_row_builder *rows = &build->rows;
  const kp_profile *profile = rows->profile;
  kp_stack stack = kp_stack_of(&build->symbols, backtrace);
  uint32_t caller =
      row_of_frames(build, build->tops[node], &stack, 0, (double)time.sum / profile->head.ranks);
  uint32_t leaf =
      kp_row_child(rows, caller, kp_node_label(profile, node), kp_node_kind(profile, node));
  kp_row_add_measured(rows, leaf, time);
  kp_put_stat(rows->tree, KP_NODE_CALLS, leaf, calls);
  kp_put(rows->tree, KP_NODE_FLAGS, leaf, kp_get(profile, KP_NODE_FLAGS, node));
  for (uint32_t frame = 0; frame < stack.count; frame++) {
    if (kp_frame_is_shown(&stack, frame)) {
      kp_row_weigh_line(rows, leaf, stack.frames[frame].site, (double)time.sum);
      break;
    }
  }
  if (kp_gpu_stat(profile, KP_NODE_GPU, node).sum > 0) {
    double all_calls = kp_get_sum(profile, KP_NODE_CALLS, node);
    add_gpu_time(build, leaf, node, all_calls > 0 ? (double)calls.sum / all_calls : 1);
  }
}

static void add_leaves(builder *build) {
  const kp_profile *profile = build->rows.profile;
  const kp_sample_tables *tables = &build->sampled.tables;
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  double *times = kp_xcalloc(count, sizeof *times);
  for (uint32_t row = 0; row < kp_row_count(profile, tables->call_sites); row++) {
    times[kp_row_key(profile, tables->call_sites, row).node] +=
        kp_get_sum(profile, tables->site_time, row);
  }
  for (uint32_t row = 0; row < kp_row_count(profile, tables->call_sites); row++) {
    uint32_t node = kp_row_key(profile, tables->call_sites, row).node;
    if (build->leaves[node] == node && times[node] > 0) {
      /* A filter may have taken part of the node's time, but none of its sites'. */
      double kept = kp_get_sum(profile, KP_NODE_TIME, node) / times[node];
      add_leaf(build, node, kp_row_label(profile, tables->call_sites, row),
               kp_get_stat(profile, tables->site_calls, row),
               kp_scaled_stat(kp_get_stat(profile, tables->site_time, row), kept));
    }
  }
  for (uint32_t node = 1; node < count; node++) {
    if (build->leaves[node] == node && !(times[node] > 0)) {
      add_leaf(build, node, kp_get_text(profile, KP_NODE_SITE, node),
               kp_get_stat(profile, KP_NODE_CALLS, node), kp_get_stat(profile, KP_NODE_TIME, node));
    }
  }
  free(times);
}

static uint32_t find_child(const kp_profile *tree, uint32_t parent, const char *label,
                           uint32_t kind) {
  return kp_row_find(tree, KP_TABLE_NODES, (kp_key){parent, kp_text_find(tree, label), kind});
}

/* The samples in a leaf tell how its callers' times are spread over the ranks. */
static void add_spread(builder *build, const kp_stretch *stretch) {
  const kp_profile *profile = build->rows.profile;
  const kp_profile *tree = build->rows.tree;
  const kp_stack *stack = &stretch->stack;
  uint32_t recorded = build->leaves[stretch->node];
  uint32_t node = build->tops[recorded];
  uint32_t leaf = KP_NONE;
  for (uint32_t frame = stack->count; frame-- > 0 && node != KP_NONE;) {
    if (!kp_frame_is_shown(stack, frame)) {
      continue;
    }
    node = find_child(tree, node, stack->frames[frame].site.function, KP_ROW_FUNCTION);
    uint32_t found =
        find_child(tree, node, kp_node_label(profile, recorded), kp_node_kind(profile, recorded));
    leaf = found == KP_NONE ? leaf : found;
  }
  if (leaf != KP_NONE) {
    kp_row_add_spread(&build->rows, leaf, stretch,
                      stretch->cpu + stretch->blocked + stretch->core_wait);
  }
}

static void classify_nodes(builder *build) {
  const kp_profile *profile = build->rows.profile;
  uint32_t other_threads = kp_other_threads_node(profile);
  build->leaves[KP_ROOT] = KP_NONE;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    uint32_t parent = kp_node_parent(profile, node);
    kp_kind kind = kp_node_kind(profile, node);
    bool is_leaf = kind != KP_KIND_REGION && kind != KP_KIND_MARK;
    build->leaves[node] =
        build->leaves[parent] == KP_NONE && is_leaf ? node : build->leaves[parent];
    build->tops[node] = build->tops[parent];
    if (node == other_threads) {
      build->tops[node] =
          kp_row_child(&build->rows, KP_ROOT, KP_OTHER_THREADS_LABEL, KP_KIND_REGION);
    }
  }
}

static void add_the_rest(builder *build, bool filtered) {
  kp_row_builder *rows = &build->rows;
  for (uint32_t node = 0; node < kp_row_count(rows->profile, KP_TABLE_NODES); node++) {
    if (build->leaves[node] != KP_NONE) {
      continue;
    }
    uint32_t top = build->tops[node];
    double setup = kp_mpi_setup_ns(rows->profile, node);
    double rest = node == KP_ROOT && filtered ? 0 : build->sampled.unsampled[node];
    if (setup > 0) {
      kp_row_add_mean(rows, kp_row_child(rows, top, KP_MPI_SETUP_LABEL, KP_ROW_LIBRARY), setup);
    }
    if (rest > 0) {
      kp_row_add_mean(rows, kp_row_child(rows, top, KP_UNSAMPLED_LABEL, KP_ROW_UNKNOWN), rest);
    }
  }
}

static kp_profile *new_tree(const kp_profile *profile) {
  kp_head head = profile->head;
  head.merged = true;
  kp_profile *tree = kp_allocated(kp_profile_new(&head));
  kp_set_stat(tree, KP_NODE_TIME, KP_ROOT, kp_get_stat(profile, KP_NODE_TIME, KP_ROOT));
  kp_put_stat(tree, KP_NODE_GPU, KP_ROOT, kp_gpu_stat(profile, KP_NODE_GPU, KP_ROOT));
  if (kp_has_gpu_estimates(profile)) {
    kp_metric_info error = {
        .table = KP_TABLE_NODES, .name = KP_GPU_ERROR, .unit = KP_UNIT_NS, .detail = true};
    kp_put_stat(tree, kp_profile_add_metric(tree, &error), KP_ROOT,
                kp_gpu_error(profile, KP_NODE_GPU, KP_ROOT));
  }
  kp_put_text(tree, KP_RUN_PROGRAM, 0, kp_get_text(profile, KP_RUN_PROGRAM, 0));
  return tree;
}

kp_profile *kp_tree_by_calls(const kp_profile *profile, kp_sites *sites, bool filtered) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  builder build = {.symbols = kp_symbols_of(sites),
                   .tops = kp_xcalloc(count, sizeof *build.tops),
                   .leaves = kp_xcalloc(count, sizeof *build.leaves)};
  kp_check_memory(kp_sampled_time_of(&build.sampled, profile, &build.symbols));
  build.rows = (kp_row_builder){new_tree(profile), profile, .sampled = &build.sampled};
  classify_nodes(&build);
  add_leaves(&build);
  for (uint32_t i = 0; i < build.sampled.count; i++) {
    const kp_stretch *stretch = &build.sampled.items[i];
    if (build.leaves[stretch->node] == KP_NONE) {
      add_stretch(&build, stretch);
    } else {
      add_spread(&build, stretch);
    }
  }
  for (uint32_t row = 0; row < kp_row_count(profile, build.sampled.tables.gaps); row++) {
    if (build.leaves[kp_row_key(profile, build.sampled.tables.gaps, row).node] == KP_NONE) {
      add_gap(&build, row);
    }
  }
  add_the_rest(&build, filtered);
  kp_rows_finish(&build.rows);
  kp_sampled_time_free(&build.sampled);
  free(build.tops);
  free(build.leaves);
  return build.rows.tree;
}

const char *kp_lacks_call_stacks(const kp_profile *profile) {
  kp_sample_tables tables = kp_sample_tables_of(&profile->schema);
  bool has_stacks = kp_row_count(profile, tables.samples) > 0;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES) && !has_stacks; node++) {
    has_stacks = kp_get(profile, KP_NODE_SITE, node) != 0;
  }
  return has_stacks ? NULL : "call stacks for --by calls";
}
