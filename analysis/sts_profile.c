/* Turns a profile's tree into the one that space-time-stack would have recorded. */
#include <stdlib.h>

#include "analysis/sts.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"
#include "formats/model/tree.h"

const char *kp_sts_space_name(const char *space) {
  static const char *const families[][2] = {
      {"Cuda", "CUDA"}, {"HIP", "HIP"}, {"SYCL", "SYCL"}, {"OpenMPTarget", "OpenMPTarget"}};
  for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
    if (strncmp(space, families[i][0], strlen(families[i][0])) == 0) {
      return families[i][1];
    }
  }
  return strcmp(space, "Host") == 0 ? "HOST" : NULL;
}

static const char *space_name(const char *space) {
  return kp_sts_space_name(space) ? kp_sts_space_name(space) : space;
}

/* From `SRC -> DST (SrcSpace->DstSpace)` to `"DST"="SRC" (DSTSPACE->SRCSPACE)`. */
static uint32_t intern_copy_label(kp_profile *tree, const char *label) {
  char *source = strdup(label);
  char *arrow = source ? strstr(source, " -> ") : NULL;
  char *spaces = arrow ? strrchr(arrow + 4, '(') : NULL;
  char *space_arrow = spaces && spaces > arrow + 4 ? strstr(spaces, "->") : NULL;
  char *end = space_arrow ? strrchr(space_arrow, ')') : NULL;
  char *text = NULL;
  tree->failed |= !source;
  if (end) {
    *arrow = spaces[-1] = *space_arrow = *end = '\0';
    if (asprintf(&text, "\"%s\"=\"%s\" (%s->%s)", arrow + 4, source, space_name(space_arrow + 2),
                 space_name(spaces + 1)) < 0) {
      text = NULL;
      tree->failed = true;
    }
  }
  uint32_t id = kp_intern_text(tree, text ? text : label);
  free(text);
  free(source);
  return id;
}

static uint32_t add_node(kp_profile *tree, const kp_profile *profile, uint32_t node,
                         uint32_t parent) {
  kp_kind kind = kp_node_kind(profile, node);
  if (parent == KP_NONE || !(kind == KP_KIND_REGION || kp_kind_is_work(kind))) {
    return KP_NONE;
  }
  const char *label = kp_node_label(profile, node);
  kp_key key = {parent,
                kind == KP_KIND_COPY ? intern_copy_label(tree, label) : kp_intern_text(tree, label),
                kind == KP_KIND_SINGLE || kind == KP_KIND_DEVICE ? KP_KIND_FOR : kind};
  uint32_t row = kp_row_add(tree, KP_TABLE_NODES, key);
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  kp_stat gpu = kp_gpu_stat(profile, KP_NODE_GPU, node);
  kp_put_stat(tree, KP_NODE_TIME, row, *kp_deciding(kind, &time, &gpu));
  kp_put_cell(tree, KP_NODE_CALLS, row, profile, node);
  return row;
}

/* A figure that another tool's log states for its regions stays as it is. */
static void copy_stated(kp_profile *tree, const kp_profile *profile, const uint32_t *rows,
                        const char *name) {
  kp_metric stated = kp_metric_find(&profile->schema, KP_TABLE_NODES, name);
  if (stated == KP_NO_METRIC) {
    return;
  }
  kp_metric copy = kp_profile_add_metric(tree, kp_metric_of(profile, stated));
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_put_stat(tree, copy, rows[node], kp_get_stat(profile, stated, node));
  }
}

/* Gives a figure that has only its mean the spread of one that has the same sum. */
static void borrow_spread(kp_profile *tree, kp_metric metric, uint32_t row, kp_stat known) {
  kp_stat held = kp_get_stat(tree, metric, row);
  if (held.unknown == KP_UNKNOWN_SPREAD && held.sum == known.sum) {
    kp_set_stat(tree, metric, row, known);
  }
}

static void set_self_times(kp_profile *tree) {
  uint32_t count = kp_row_count(tree, KP_TABLE_NODES);
  uint32_t other_threads = kp_other_threads_node(tree);
  for (uint32_t node = 0; node < count; node++) {
    kp_stat time = kp_get_stat(tree, KP_NODE_TIME, node);
    kp_set_stat(tree, KP_NODE_SELF, node, time);
    if (node != KP_ROOT && node != other_threads) {
      uint32_t parent = kp_node_parent(tree, node);
      kp_stat self = kp_get_stat(tree, KP_NODE_SELF, parent);
      kp_set_stat(tree, KP_NODE_SELF, parent, kp_stat_subtract(self, time, tree->head.ranks));
    }
  }
}

static void borrow_spreads(kp_profile *tree, const kp_profile *profile, const uint32_t *rows) {
  static const kp_metric totals[] = {KP_LABEL_SELF, KP_LABEL_TIME, KP_LABEL_GPU};
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    if (rows[node] == KP_NONE) {
      continue;
    }
    borrow_spread(tree, KP_NODE_SELF, rows[node], kp_get_stat(profile, KP_NODE_SELF, node));
    kp_key from = kp_row_key(profile, KP_TABLE_NODES, node);
    kp_key into = kp_row_key(tree, KP_TABLE_NODES, rows[node]);
    from.node = into.node = KP_ROOT;
    uint32_t source = kp_row_find(profile, KP_TABLE_LABELS, from);
    uint32_t label = source == KP_NONE ? KP_NONE : kp_row_find(tree, KP_TABLE_LABELS, into);
    for (size_t i = 0; label != KP_NONE && i < sizeof totals / sizeof *totals; i++) {
      borrow_spread(tree, KP_LABEL_SELF, label, kp_get_stat(profile, totals[i], source));
    }
  }
}

kp_profile *kp_sts_profile(const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_profile *tree = kp_profile_new(&profile->head);
  uint32_t *rows = calloc(count, sizeof *rows);
  bool ok = tree && rows && kp_rows_reserve(tree, KP_TABLE_NODES, count);
  if (ok) {
    kp_put_stat(tree, KP_NODE_TIME, KP_ROOT, kp_get_stat(profile, KP_NODE_TIME, KP_ROOT));
    for (uint32_t node = 1; node < count; node++) {
      rows[node] = add_node(tree, profile, node, rows[kp_node_parent(profile, node)]);
    }
    set_self_times(tree);
    copy_stated(tree, profile, rows, KP_STATED_KOKKOS_TIME);
    copy_stated(tree, profile, rows, KP_STATED_KERNEL_CALLS);
    tree->unknown[KP_NODE_CALLS] = profile->unknown[KP_NODE_CALLS];
    ok = !tree->failed && kp_derive_labels(tree);
  }
  if (ok && tree->head.merged) {
    borrow_spreads(tree, profile, rows);
  }
  free(rows);
  if (!ok) {
    kp_profile_free(tree);
    return NULL;
  }
  return tree;
}
