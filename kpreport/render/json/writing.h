/* What the parts of the report writer share. */
#ifndef KP_REPORT_WRITING_H
#define KP_REPORT_WRITING_H

#include "analysis/figures.h"
#include "kpreport/query/sites/node_lines.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/render/json/order.h"

/* Members down to this depth get a line each: one line a node, so that reports diff well. */
enum { KP_LINE_DEPTH = 2 };

typedef struct {
  kp_json json;
  const kp_profile *profile;
  kp_tree tree;
  kp_sites *sites;
  kp_node_lines lines;
  uint32_t *ranks;
} kp_writing;

/* A STAT of the report, divided by 10^scale; null if none of it is known. Like all that follow, it
 * adds to the object that is open. */
void kp_write_stat_object(kp_writing *out, const char *key, kp_stat stat, int scale);

/* One cell under `key`, or under its own for NULL. False if it is a 0 that the report leaves out.
 */
bool kp_write_cell(kp_writing *out, const char *key, kp_metric metric, uint32_t row);

/* Likewise all cells of a row, or only those that are not built in. */
void kp_write_cells(kp_writing *out, kp_table table, uint32_t row);
void kp_write_described_cells(kp_writing *out, kp_table table, uint32_t row);

/* All rows of a table, in the order that kp_report_order gives for `weight`. */
void kp_write_list(kp_writing *out, const char *name, kp_table table, kp_metric weight);

void kp_write_id(kp_writing *out, const char *key, uint32_t node); /* its place in "nodes" */
void kp_write_place(kp_writing *out, uint32_t node);               /* "path" and "node" */
void kp_write_site(kp_writing *out, kp_metric metric, uint32_t row);
void kp_write_node_sites(kp_writing *out, uint32_t node);
void kp_write_waits(kp_writing *out); /* "efficiency" and "causes" */
void kp_write_memory(kp_writing *out);
void kp_write_descriptions(kp_writing *out); /* "schema" */
void kp_write_described_tables(kp_writing *out);

#endif
