/* The order of the rows in the report's lists. */
#ifndef KP_REPORT_ORDER_H
#define KP_REPORT_ORDER_H

#include "formats/model/tree.h"

/* All of the table's rows by space, falling `weight`, label, node and kind. With KP_NO_METRIC as
 * the weight they go by node first. The caller frees the list. */
uint32_t *kp_report_order(const kp_profile *profile, const kp_tree *tree, kp_table table,
                          kp_metric weight);

#endif
