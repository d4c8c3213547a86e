/* Builds the tree from the entries that both of space-time-stack's formats have. */
#ifndef KP_STS_TREE_H
#define KP_STS_TREE_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

/* A figure that the entry lacks is NAN. */
typedef struct {
  const char *name;
  size_t length;
  kp_kind kind;
  double seconds;    /* the mean over ranks */
  double percent;    /* of the mean wall time */
  double kokkos_pct; /* of its own time, as is the remainder */
  double kernels_per_second;
  double imbalance_pct;
  double remainder_pct;
  double calls; /* on rank 0 */
} kp_sts_entry;

typedef struct {
  kp_profile *profile;
  bool one_process;
  bool has_remainders;
  double top_seconds; /* of the entries at the top, and the share of wall time that they have */
  double top_percent;
  kp_error *error;
} kp_sts_tree;

/* A figure's mean and its maximum over the ranks, either of which may be NAN. */
kp_stat kp_sts_stat(const kp_sts_tree *tree, double mean, double max);

/* The name that Kokkos has for one of space-time-stack's spaces; else the name itself. */
const char *kp_sts_space(const char *name);

/* Adds the entry beneath `parent`, and returns its node, or KP_NONE with an error. */
uint32_t kp_sts_add(kp_sts_tree *tree, uint32_t parent, const kp_sts_entry *entry);

/* Derives what follows from the entries. `longest_wall` is in seconds, or NAN. */
void kp_sts_finish(kp_sts_tree *tree, double longest_wall);

#endif
