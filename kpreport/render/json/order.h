/* The order of the rows in the report's lists. */
#ifndef KP_REPORT_ORDER_H
#define KP_REPORT_ORDER_H

#include "formats/model/tree.h"

typedef struct {
  const char *group; /* the space, in tables that have one */
  kp_u128 weight;
  const char *label;
  uint32_t label_number; /* in tables whose label is a number */
  uint32_t position;     /* of the node in the tree */
  uint32_t tag;          /* in tables whose tag is a kind or a number */
  uint32_t row;
} kp_sorted_row;

/* The table's rows by space, falling `weight`, label, node and kind. With KP_NO_METRIC as the
 * weight they go by node first. A row of KP_NONE follows the last. The caller frees the list. */
kp_sorted_row *kp_sort_rows(const kp_profile *profile, const kp_tree *tree, kp_table table,
                            kp_metric weight);

#endif
