#include <stdlib.h>

#include "analysis/figures.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/filter.h"
#include "kpreport/query/views/shown_trees.h"
#include "kpreport/query/views/symbols.h"

static void add_stretch(kp_row_builder *rows, const kp_stretch *stretch) {
  const kp_stack *stack = &stretch->stack;
  kp_site site = kp_site_to_show(stack);
  if (stretch->cpu > 0) {
    uint32_t node = kp_row_of_function(rows, stretch->node, site, stretch->cpu);
    if (stack->beneath && kp_charged_site(stack)) {
      node = kp_row_child(rows, node, stack->beneath->site.function, KP_ROW_LIBRARY);
    }
    kp_row_add_sampled(rows, node, stretch, stretch->cpu);
  }
  if (stretch->blocked > 0) {
    uint32_t node = kp_row_child(rows, stretch->node, KP_BLOCKED_LABEL, KP_ROW_OFF_CPU);
    if (stack->count > 0) {
      node = kp_row_of_function(rows, node, site, stretch->blocked);
    }
    kp_row_add_sampled(rows, node, stretch, stretch->blocked);
  }
  if (stretch->core_wait > 0) {
    uint32_t node = kp_row_child(rows, stretch->node, KP_CORE_WAIT_LABEL, KP_ROW_OFF_CPU);
    kp_row_add_sampled(rows, node, stretch, stretch->core_wait);
  }
}

static void add_gaps(kp_row_builder *rows, kp_sampled_time *sampled, const kp_symbols *symbols) {
  const kp_profile *profile = rows->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, sampled->tables.gaps); row++) {
    uint32_t parent = kp_row_key(profile, sampled->tables.gaps, row).node;
    if (kp_place_of(profile, parent) == KP_OUTSIDE_KERNELS) {
      kp_line name = kp_name_of_gap(profile, symbols, row);
      kp_row_add_measured(rows, kp_row_child(rows, parent, name.text, KP_ROW_UNKNOWN),
                          kp_take_gap(sampled, profile, row));
    }
  }
}

/* A region that would have nothing else beneath it needs no such row. */
static void add_the_rest(kp_row_builder *rows, bool filtered) {
  const kp_profile *profile = rows->profile;
  uint32_t count = kp_row_count(rows->tree, KP_TABLE_NODES);
  bool *has_children = kp_xcalloc(count, sizeof *has_children);
  for (uint32_t node = 1; node < count; node++) {
    has_children[kp_node_parent(rows->tree, node)] = true;
  }
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    double setup = kp_mpi_setup_ns(profile, node);
    double rest = node == KP_ROOT && filtered ? 0 : rows->sampled->unsampled[node];
    if (setup > 0) {
      kp_row_add_mean(rows, kp_row_child(rows, node, KP_MPI_SETUP_LABEL, KP_ROW_LIBRARY), setup);
    }
    if (rest > 0 && (has_children[node] || setup > 0) &&
        kp_place_of(profile, node) == KP_OUTSIDE_KERNELS) {
      kp_row_add_mean(rows, kp_row_child(rows, node, KP_UNSAMPLED_LABEL, KP_ROW_UNKNOWN), rest);
    }
  }
  free(has_children);
}

kp_profile *kp_tree_by_regions(const kp_profile *profile, kp_sites *sites, bool filtered) {
  kp_sample_tables tables = kp_sample_tables_of(&profile->schema);
  if (kp_row_count(profile, tables.samples) == 0 && kp_row_count(profile, tables.gaps) == 0) {
    return NULL;
  }
  kp_symbols symbols = kp_symbols_of(sites);
  kp_sampled_time sampled;
  kp_check_memory(kp_sampled_time_of(&sampled, profile, &symbols));
  kp_row_builder rows = {kp_profile_filter(profile, NULL, NULL), profile, .sampled = &sampled};
  kp_check_memory(kp_profile_promote(rows.tree));
  for (const kp_stretch *at = sampled.items; at < sampled.items + sampled.count; at++) {
    if (kp_place_of(profile, at->node) == KP_OUTSIDE_KERNELS) {
      add_stretch(&rows, at);
    }
  }
  add_gaps(&rows, &sampled, &symbols);
  add_the_rest(&rows, filtered);
  kp_rows_finish(&rows);
  kp_sampled_time_free(&sampled);
  return rows.tree;
}
