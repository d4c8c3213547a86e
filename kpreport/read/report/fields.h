/* Which key of the JSON report holds which metric. The writer and the reader both go by these
 * lists, so a metric joins the report with one row here and one in docs/report.schema.json. */
#ifndef KP_FIELDS_H
#define KP_FIELDS_H

#include "formats/model/schema.h"

#define KP_REPORT_FORMAT "kpmpi-report"
enum { KP_REPORT_VERSION = 1 };

enum {
  KP_FIELD_SECONDS = 1,     /* nanoseconds in the model */
  KP_FIELD_PICO = 2,        /* picoseconds in the model */
  KP_FIELD_ALWAYS = 4,      /* written when it is 0 too, so its absence means that it is unknown */
  KP_FIELD_WITH_GPU = 8,    /* written when it is 0 too, in a run with device timing */
  KP_FIELD_WITH_BYTES = 16, /* likewise, for a copy or an MPI call */
};

/* Lists end with a NULL key. */
typedef struct {
  const char *key;
  kp_metric metric;
  unsigned traits;
  const char *imbalance_key;
} kp_field;

extern const kp_field kp_run_fields[];
extern const kp_field kp_root_fields[]; /* the root node's, which stand in "run" too */
extern const kp_field kp_rank_fields[];
extern const kp_field kp_node_fields[];
extern const kp_field kp_kernel_fields[];
extern const kp_field kp_section_fields[];
extern const kp_field kp_space_fields[];
extern const kp_field kp_allocation_fields[];
extern const kp_field kp_view_fields[];
extern const kp_field kp_warning_fields[];

/* The decimal places between the report's unit and the model's. */
static inline int kp_field_scale(const kp_field *field) {
  return field->traits & KP_FIELD_SECONDS ? 9 : field->traits & KP_FIELD_PICO ? 12 : 0;
}

/* The names of a metric of flags, from the lowest bit up, ending with NULL. */
const char *const *kp_flag_names(kp_metric metric);

#endif
