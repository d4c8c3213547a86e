#include "formats/model/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cost.h"
#include "formats/model/path.h"

typedef struct {
  kp_u128 time;
  const char *label;
  uint32_t parent;
  uint32_t kind;
  uint32_t node;
} sibling;

static int compare_siblings(const void *left, const void *right) {
  const sibling *a = left;
  const sibling *b = right;
  KP_ORDER_BY(a->parent, b->parent)
  KP_ORDER_BY(b->time, a->time)
  return kp_compare_names(a->label, a->kind, b->label, b->kind);
}

static bool link_siblings(kp_tree *tree, const kp_profile *profile) {
  sibling *siblings = malloc(tree->count * sizeof *siblings);
  if (!siblings) {
    return false;
  }
  for (uint32_t node = 0; node < tree->count; node++) {
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    siblings[node] = (sibling){kp_get_stat(profile, KP_NODE_TIME, node).sum,
                               kp_text(profile, key.label), key.node, key.tag, node};
    tree->nodes[node].first_child = KP_NONE;
    tree->nodes[node].next_sibling = KP_NONE;
  }
  qsort(siblings + 1, tree->count - 1, sizeof *siblings, compare_siblings);
  for (uint32_t i = tree->count - 1; i > 0; i--) {
    kp_tree_node *parent = &tree->nodes[siblings[i].parent];
    tree->nodes[siblings[i].node].next_sibling = parent->first_child;
    parent->first_child = siblings[i].node;
  }
  free(siblings);
  return true;
}

static void number_nodes(kp_tree *tree, const kp_profile *profile) {
  uint32_t other_threads = kp_other_threads_node(profile);
  uint32_t node = KP_ROOT;
  for (uint32_t position = 0; position < tree->count; position++) {
    kp_tree_node *entry = &tree->nodes[node];
    const kp_tree_node *parent = &tree->nodes[kp_node_parent(profile, node)];
    tree->order[position] = node;
    entry->position = position;
    entry->depth = node == KP_ROOT ? 0 : parent->depth + 1;
    entry->other_threads = parent->other_threads || node == other_threads;
    if (entry->first_child != KP_NONE) {
      node = entry->first_child;
      continue;
    }
    while (node != KP_ROOT && tree->nodes[node].next_sibling == KP_NONE) {
      node = kp_node_parent(profile, node);
    }
    node = tree->nodes[node].next_sibling;
  }
}

static void take_stated(const kp_profile *profile, kp_metric metric, uint32_t node, double *sum) {
  if (metric != KP_NO_METRIC) {
    kp_stat stated = kp_get_stat(profile, metric, node);
    *sum = stated.unknown & KP_UNKNOWN_MEAN ? NAN : (double)stated.sum;
  }
}

/* Sums run in report order, so that their rounding does not depend on the order of rows. */
static void sum_subtrees(kp_tree *tree, const kp_profile *profile) {
  kp_metric kokkos_time = kp_metric_find(&profile->schema, KP_TABLE_NODES, KP_STATED_KOKKOS_TIME);
  kp_metric kernel_calls = kp_metric_find(&profile->schema, KP_TABLE_NODES, KP_STATED_KERNEL_CALLS);
  for (uint32_t position = tree->count; position-- > 0;) {
    uint32_t node = tree->order[position];
    kp_tree_node *entry = &tree->nodes[node];
    kp_kind kind = kp_node_kind(profile, node);
    double time = (double)kp_get_stat(profile, KP_NODE_TIME, node).sum;
    double calls = (double)kp_get_stat(profile, KP_NODE_CALLS, node).sum;
    kp_tool_time tool = kp_tool_time_of(profile, node);
    entry->size++;
    entry->tool_ns += tool.inside_ns;
    if (kp_kind_is_kokkos(kind) || kind == KP_KIND_MPI) {
      entry->kokkos_ns = kind == KP_KIND_MPI ? 0 : time;
      entry->mpi_ns = kind == KP_KIND_MPI ? time : 0;
    }
    entry->kernel_calls += kp_kind_is_kernel(kind) ? calls : 0;
    if (kind == KP_KIND_REGION) {
      take_stated(profile, kokkos_time, node, &entry->kokkos_ns);
      take_stated(profile, kernel_calls, node, &entry->kernel_calls);
    }
    if (node == KP_ROOT) {
      break;
    }
    kp_tree_node *parent = &tree->nodes[kp_node_parent(profile, node)];
    parent->size += entry->size;
    if (parent->other_threads == entry->other_threads) {
      parent->kokkos_ns += entry->kokkos_ns;
      parent->mpi_ns += entry->mpi_ns;
      parent->kernel_calls += entry->kernel_calls;
      parent->tool_ns += entry->tool_ns + tool.around_ns;
    }
  }
}

bool kp_tree_build(kp_tree *tree, const kp_profile *profile) {
  tree->count = kp_row_count(profile, KP_TABLE_NODES);
  tree->nodes = calloc(tree->count, sizeof *tree->nodes);
  tree->order = calloc(tree->count, sizeof *tree->order);
  if (!tree->nodes || !tree->order || !link_siblings(tree, profile)) {
    kp_tree_free(tree);
    return false;
  }
  number_nodes(tree, profile);
  sum_subtrees(tree, profile);
  return true;
}

double kp_tree_tool_self_ns(const kp_tree *tree, uint32_t node) {
  const kp_tree_node *nodes = tree->nodes;
  double time = nodes[node].tool_ns;
  for (uint32_t at = nodes[node].first_child; at != KP_NONE; at = nodes[at].next_sibling) {
    time -= nodes[at].other_threads == nodes[node].other_threads ? nodes[at].tool_ns : 0;
  }
  return time;
}

void kp_tree_free(kp_tree *tree) {
  free(tree->nodes);
  free(tree->order);
  *tree = (kp_tree){0};
}

uint32_t kp_node_path(const kp_profile *profile, uint32_t node, uint32_t path[KP_MAX_PATH]) {
  uint32_t depth = 0;
  for (uint32_t at = node; at != KP_ROOT && depth < KP_MAX_PATH; at = kp_node_parent(profile, at)) {
    depth++;
  }
  for (uint32_t i = depth; i-- > 0; node = kp_node_parent(profile, node)) {
    path[i] = node;
  }
  return depth;
}

char *kp_node_path_text(const kp_profile *profile, uint32_t node) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(profile, node, path);
  size_t size = 1;
  for (uint32_t i = 0; i < depth; i++) {
    size += KP_PATH_LABEL_SIZE(strlen(kp_node_label(profile, path[i])));
  }
  char *text = calloc(size, 1);
  char *end = text;
  for (uint32_t i = 0; text && i < depth; i++) {
    end = kp_path_put_label(stpcpy(end, i ? "/" : ""), kp_node_label(profile, path[i]));
  }
  return text;
}
