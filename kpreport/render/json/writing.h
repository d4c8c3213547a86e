/* What the parts of the report writer share. */
#ifndef KP_REPORT_WRITING_H
#define KP_REPORT_WRITING_H

#include <math.h>

#include "kpreport/query/sites/sites.h"
#include "kpreport/render/json/order.h"
#include "kpreport/render/json/write_fields.h"

/* Members down to this depth get a line each: one line a node, so that reports diff well. */
enum { KP_LINE_DEPTH = 2 };

typedef struct {
  kp_json json;
  const kp_profile *profile;
  kp_tree tree;
  kp_sites *sites;
  uint32_t *ranks;
} kp_writing;

/* Each adds members to the object that is open. kp_write_id gives a node's place in "nodes". */
void kp_write_id(kp_writing *out, const char *key, uint32_t node);
void kp_write_place(kp_writing *out, uint32_t node); /* "path" and "node" */
void kp_write_site(kp_writing *out, kp_metric metric, uint32_t row);
void kp_write_memory(kp_writing *out);
void kp_write_descriptions(kp_writing *out); /* "schema" */
void kp_write_described_tables(kp_writing *out);

static inline double kp_if_known(const kp_profile *profile, kp_metric metric, double value) {
  return profile->unknown[metric] ? NAN : value;
}

#endif
