/* One run as named entries, for dashboards that keep the history themselves. */
#ifndef KP_DASHBOARD_H
#define KP_DASHBOARD_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/query/compare/sample.h"

/* The whole run, a node or a memory space. All is borrowed for the length of the visit. */
typedef struct {
  const char *name; /* unique, and the same in every run */
  /* NULL for each figure that is zero or unknown on its highest rank. */
  const kp_figures *figures[KP_MEASURE_COUNT];
  bool has_ranks; /* more than one */
} kp_dashboard_entry;

/* Loads the selected run, and has `put` write each entry that has any figure, into a JSON array or
 * else an object. Returns the exit status. */
int kp_dashboard_export(const kp_args *args, bool array,
                        void (*put)(kp_json *json, const kp_dashboard_entry *entry));

#endif
