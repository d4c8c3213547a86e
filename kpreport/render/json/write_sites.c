/* A node's "sites". */
#include "kpreport/render/json/writing.h"

void kp_write_node_sites(kp_writing *out, uint32_t node) {
  kp_node_lines own = kp_lines_of_node(out->lines, node);
  if (own.count == 0) {
    return;
  }
  int scale = kp_unit_scale(KP_UNIT_NS);
  kp_json_array(&out->json, "sites");
  for (const kp_node_line *line = own.items; line < own.items + own.count; line++) {
    kp_json_object(&out->json, NULL);
    kp_json_site_members(&out->json, &line->site);
    kp_write_stat_object(out, "calls", line->calls, 0);
    kp_write_stat_object(out, "time_s", line->time, scale);
    if (line->wait.sum > 0) {
      kp_write_stat_object(out, "wait_s", line->wait, scale);
    }
    if (line->wait_error.sum > 0) {
      kp_write_stat_object(out, "wait_error_s", line->wait_error, scale);
    }
    if (kp_line_wait_is_bound(line)) {
      kp_json_bool(&out->json, "wait_is_bound", true);
    }
    if (line->is_estimated) {
      kp_json_bool(&out->json, "estimated", true);
    }
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
}
