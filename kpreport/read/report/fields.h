/* The words of the JSON report, which its writer and its reader share. */
#ifndef KP_FIELDS_H
#define KP_FIELDS_H

#include <string.h>

#include "formats/model/schema.h"

#define KP_REPORT_FORMAT "kpmpi-report"
enum { KP_REPORT_VERSION = 1 };

typedef struct {
  char text[KP_MAX_METRIC_NAME + sizeof "_s"];
} kp_report_key;

/* A metric's key in the report: its name, and for a time "_s". */
static inline kp_report_key kp_key_of_metric(const kp_metric_info *info) {
  kp_report_key key;
  memcpy(stpcpy(key.text, info->name), kp_unit_scale(info->unit) ? "_s" : "\0\0", sizeof "_s");
  return key;
}

/* The root node's built-in metrics stand in "run", under these keys. The list ends with NULL. */
typedef struct {
  const char *key;
  kp_metric metric;
} kp_root_field;
extern const kp_root_field kp_root_fields[];

/* The names in the report's "schema", by number. Each list ends with NULL. */
extern const char *const kp_unit_names[];
extern const char *const kp_rule_names[];
extern const char *const kp_scope_names[];

/* The names of a metric of flags, from the lowest bit up, ending with NULL. */
const char *const *kp_flag_names(kp_metric metric);

/* The name of a built-in metric in "run.unknown", in upper case. */
const char *kp_metric_symbol(kp_metric metric);

#endif
