#include "kpreport/read/kokkos_tools/sts_tree.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"
#include "formats/model/demangle.h"
#include "formats/model/derive.h"
#include "formats/model/tree.h"
#include "kpreport/base/json_value.h"
#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/old_format.h"

kp_stat kp_sts_stat(const kp_sts_tree *tree, double mean, double max) {
  if (tree->one_process && !(isnan(mean) && isnan(max))) {
    return kp_stat_of(kp_whole(isnan(mean) ? max : mean), tree->profile->head.first_rank);
  }
  uint32_t known = (isnan(mean) ? 0U : KP_UNKNOWN_MEAN) | (isnan(max) ? 0U : KP_UNKNOWN_MAX);
  return (kp_stat){.sum = kp_whole(mean), .max = kp_whole(max), .unknown = KP_UNKNOWN_ALL & ~known};
}

const char *kp_sts_space(const char *name) {
  return strcmp(name, "HOST") == 0 ? "Host" : strcmp(name, "CUDA") == 0 ? "Cuda" : name;
}

/* A copy's label is turned round from `"DST"="SRC" (DSTSPACE->SRCSPACE)`, unless it has another
 * form, as it had before 2023. */
static uint32_t intern_label(kp_profile *profile, const kp_sts_entry *entry) {
  char *text = kp_xstrndup(entry->name, entry->length);
  char *equals = entry->kind == KP_KIND_COPY && *text == '"' ? strstr(text + 1, "\"=\"") : NULL;
  char *spaces = equals ? strrchr(equals + 3, '"') : NULL;
  char to[32];
  char from[32];
  char *turned = NULL;
  if (spaces && sscanf(spaces, "\" (%31[^-]->%31[^)])", to, from) == 2) {
    *equals = *spaces = '\0';
    turned = kp_xasprintf("%s -> %s (%s->%s)", equals + 3, text + 1, kp_sts_space(from),
                          kp_sts_space(to));
  }
  uint32_t label = kp_intern_text(profile, turned ? turned : text);
  free(turned);
  free(text);
  return label;
}

/* The tree lacks the kernels below the threshold, but a region's own figures count them. */
static void put_stated(kp_sts_tree *tree, uint32_t node, const char *name, kp_unit unit,
                       double mean) {
  kp_metric_info info = {
      .table = KP_TABLE_NODES, .name = name, .unit = unit, .scope = KP_SCOPE_CALL, .detail = true};
  kp_put_stat(tree->profile, kp_profile_add_metric(tree->profile, &info), node,
              kp_sts_stat(tree, mean, NAN));
}

uint32_t kp_sts_add(kp_sts_tree *tree, uint32_t parent, const kp_sts_entry *entry) {
  kp_profile *profile = tree->profile;
  if (!(entry->seconds >= 0 && entry->seconds < KP_MAX_OLD_SECONDS)) {
    kp_error_set(tree->error, "an entry's time is missing or impossible");
    return KP_NONE;
  }
  uint32_t node =
      kp_add_readable_node(profile, (kp_key){parent, intern_label(profile, entry), entry->kind});
  double time = entry->seconds * 1e9;
  double slowest = entry->imbalance_pct < 0 ? time : time * (1 + entry->imbalance_pct / 100);
  kp_put_stat(profile, KP_NODE_TIME, node, kp_sts_stat(tree, time, slowest));
  kp_put_stat(profile, KP_NODE_CALLS, node,
              kp_sts_stat(tree, entry->calls > 0 ? entry->calls : NAN, NAN));
  if (!isnan(entry->remainder_pct)) {
    tree->has_remainders = true;
    kp_put_stat(profile, KP_NODE_SELF, node,
                kp_sts_stat(tree, time * fmin(entry->remainder_pct, 100) / 100, NAN));
  }
  if (entry->kind == KP_KIND_REGION) {
    double share = entry->kokkos_pct > 100 ? 1 : entry->kokkos_pct / 100;
    put_stated(tree, node, KP_STATED_KOKKOS_TIME, KP_UNIT_NS, time * share);
    put_stated(tree, node, KP_STATED_KERNEL_CALLS, KP_UNIT_COUNT,
               entry->seconds * entry->kernels_per_second);
  }
  if (parent == KP_ROOT && entry->percent > 0) {
    tree->top_seconds += entry->seconds;
    tree->top_percent += entry->percent;
  }
  return kp_old_profile_has_room(profile, tree->error) ? node : KP_NONE;
}

/* For a region, unknown unless its time in Kokkos is stated. */
static kp_stat time_outside_kokkos(const kp_profile *profile, uint32_t node) {
  kp_metric in_kokkos = KP_NODE_TIME;
  if (kp_node_kind(profile, node) == KP_KIND_REGION) {
    in_kokkos = kp_metric_find(&profile->schema, KP_TABLE_NODES, KP_STATED_KOKKOS_TIME);
  }
  return kp_stat_subtract(kp_get_stat(profile, KP_NODE_TIME, node),
                          kp_get_stat(profile, in_kokkos, node), 1);
}

/* Without a remainder, a node's self time is what its children leave. For a region it is better
 * taken from the time outside Kokkos, which allows for the kernels that the threshold hid. */
static void derive_self_times(const kp_sts_tree *tree) {
  enum { GIVEN, FROM_TIME, FROM_TIME_OUTSIDE_KOKKOS };
  kp_profile *profile = tree->profile;
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint8_t *basis = kp_xcalloc(count, sizeof *basis);
  for (uint32_t node = 1; node < count; node++) {
    kp_stat times[] = {[FROM_TIME] = kp_get_stat(profile, KP_NODE_TIME, node),
                       [FROM_TIME_OUTSIDE_KOKKOS] = time_outside_kokkos(profile, node)};
    if (kp_node_kind(profile, node) != KP_KIND_REGION) {
      basis[node] = FROM_TIME;
    } else if (!tree->has_remainders) {
      bool stated = !(times[FROM_TIME_OUTSIDE_KOKKOS].unknown & KP_UNKNOWN_MEAN);
      basis[node] = stated ? FROM_TIME_OUTSIDE_KOKKOS : FROM_TIME;
    }
    if (basis[node] != GIVEN) {
      kp_set_stat(profile, KP_NODE_SELF, node, times[basis[node]]);
    }
    uint32_t parent = kp_node_parent(profile, node);
    if (basis[parent] != GIVEN) {
      kp_set_stat(
          profile, KP_NODE_SELF, parent,
          kp_stat_subtract(kp_get_stat(profile, KP_NODE_SELF, parent), times[basis[parent]], 1));
    }
  }
  free(basis);
}

/* For the report of one rank among several. */
static void add_rank_row(kp_profile *profile, double wall_seconds) {
  kp_tree sums;
  kp_check_memory(kp_tree_build(&sums, profile));
  double kernel_ns = sums.nodes[KP_ROOT].kokkos_ns;
  kp_tree_free(&sums);
  uint32_t row =
      kp_row_add(profile, KP_TABLE_RANKS, (kp_key){KP_ROOT, 0, profile->head.first_rank});
  kp_put(profile, KP_RANK_WALL, row, kp_whole(wall_seconds * 1e9));
  kp_put(profile, KP_RANK_KERNEL, row, kp_whole(kernel_ns));
  profile->unknown[KP_RANK_WALL] = false;
  profile->unknown[KP_RANK_KERNEL] = isnan(kernel_ns);
}

void kp_sts_finish(kp_sts_tree *tree, double longest_wall) {
  static const kp_metric known[] = {KP_NODE_CALLS,  KP_NODE_TIME,  KP_NODE_SELF,  KP_NODE_FLAGS,
                                    KP_LABEL_CALLS, KP_LABEL_TIME, KP_LABEL_SELF, KP_METRIC_COUNT};
  kp_profile *profile = tree->profile;
  /* Percentages are of the mean wall time, which is not itself printed. */
  double mean = tree->top_percent > 0 ? tree->top_seconds / tree->top_percent * 100 : NAN;
  if (tree->one_process || mean > longest_wall) {
    mean = longest_wall;
  }
  kp_set_stat(profile, KP_NODE_TIME, KP_ROOT, kp_sts_stat(tree, mean * 1e9, longest_wall * 1e9));
  kp_set_stat(profile, KP_NODE_CALLS, KP_ROOT, kp_stat_of(1, profile->head.first_rank));
  derive_self_times(tree);
  kp_derive_root_self(profile);
  kp_derive_labels(profile);
  kp_mark_unknown_but(profile, known);
  if (profile->head.run_ranks > 0) {
    add_rank_row(profile, longest_wall);
  }
  kp_profile_warn(
      profile, "old-format",
      profile->head.run_ranks > 0
          ? "read from space-time-stack: times have three digits, and what was below its threshold "
            "is absent"
          : "read from space-time-stack: times have three digits, calls are those of rank 0, "
            "and what was below its threshold is absent");
}
