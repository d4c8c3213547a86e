/* For a module's table whose descriptions the library and kpreport share. */
#ifndef KP_COLUMNS_H
#define KP_COLUMNS_H

#include "formats/model/schema.h"

/* Returns the schema's number for the table, and writes those of its `count` columns to `metrics`.
 * What the schema lacks, or describes in another way, is KP_NO_TABLE or KP_NO_METRIC, and so is
 * safe to read whatever a file has said. */
kp_table kp_find_columns(const kp_schema *schema, const kp_table_info *table,
                         const kp_metric_info *columns, uint32_t count, kp_metric *metrics);

#endif
