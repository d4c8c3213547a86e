/* What the parts of the report reader share. On failure a function sets in->error
 * and returns false. */
#ifndef KP_REPORT_READING_H
#define KP_REPORT_READING_H

#include "formats/model/cell.h"
#include "kpreport/base/json_value.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/read/report/node_list.h"

typedef struct {
  kp_profile *profile;
  kp_node_list nodes;
  kp_error *error;
  kp_table table; /* that of the list which is being read */
  uint32_t space; /* the name of the space, while its lists are read */
} kp_reading;

/* Finds or adds the row, within the limit on rows. Returns KP_NONE on failure. */
uint32_t kp_read_row(kp_reading *in, kp_table table, kp_key key);

/* The same for the row of in->table that an item of its list names. */
uint32_t kp_read_item_row(kp_reading *in, const cJSON *item);

/* Reads a list whose items are rows of the table, with their metrics under their own keys. */
bool kp_read_table(kp_reading *in, kp_table table, kp_span list);

/* The `add` of in->nodes. */
uint32_t kp_read_node(const cJSON *item, uint32_t parent, void *context);

/* `value` is a STAT, or NULL for one that is unknown. */
bool kp_read_stat(kp_reading *in, const cJSON *value, int scale, kp_metric metric, uint32_t row);
bool kp_read_cell(kp_reading *in, const cJSON *item, const char *key, kp_metric metric,
                  uint32_t row);
bool kp_read_fields(kp_reading *in, const cJSON *item, kp_table table, uint32_t row);
bool kp_read_call_times(kp_reading *in, const cJSON *item, uint32_t node);

/* The node that an item names by "node" or else by "path"; the nearest ancestor if it is absent. */
uint32_t kp_read_place(const kp_reading *in, const cJSON *item);

/* The "run" object's head, and once the nodes are read, the rest of it with the list of ranks. */
bool kp_read_head(kp_reading *in, const cJSON *run, kp_span ranks);
bool kp_read_run(kp_reading *in, const cJSON *run, kp_span ranks, kp_span unfinished);

bool kp_read_memory(kp_reading *in, kp_span memory);

/* Adds what the report's "schema" describes, if it has one. */
bool kp_read_descriptions(kp_reading *in, kp_span report);

/* For kp_span_each, with a kp_reading: one item of "frames". */
bool kp_read_frame(const cJSON *item, void *context);

#endif
