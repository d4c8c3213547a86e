/* With --base: which run that is, and the paths that changed most. */
#include <math.h>

#include "kpreport/render/html/data.h"

static void describe_change(kp_record *record, size_t index, const void *context) {
  const kp_html_report *report = context;
  const kp_path_change *change = &report->changes.items[index];
  bool gone = change->node == KP_NONE;
  bool added = change->base_node == KP_NONE;
  kp_field_index(record, "node", gone ? KP_NONE : report->places[change->node]);
  kp_field_path(record, "path", gone ? report->base : report->profile,
                gone ? change->base_node : change->node);
  kp_field_text(record, "figure", change->metric == KP_NODE_GPU_SELF ? "GPU time" : "host time");
  kp_field_text(record, "status", gone ? "gone" : added ? "new" : NULL);
  kp_field_whole(record, "base", added ? NAN : change->base_ns);
  kp_field_whole(record, "now", gone ? NAN : change->now_ns);
  kp_field_whole(record, "difference", change->now_ns - change->base_ns);
  kp_field_percent(record, "change", kp_percent_change(change->base_ns, change->now_ns));
}

void kp_write_base_data(kp_json *json, const kp_html_report *report) {
  kp_json_object(json, "base");
  kp_write_identity(json, report->base);
  kp_write_records(json, "changes", report->changes.count, describe_change, report);
  kp_json_end_object(json);
}
