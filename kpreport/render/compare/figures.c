#include "kpreport/render/compare/figures.h"

#include <math.h>
#include <stdlib.h>

#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

kp_figure kp_measure_figure(const kp_measure_info *measure, double value) {
  if (measure->is_efficiency) {
    return kp_percent(100 * value);
  }
  if (measure->unit == KP_UNIT_NS) {
    return kp_duration(value);
  }
  return measure->unit == KP_UNIT_BYTES ? kp_size(value) : kp_count(value);
}

void kp_measure_json(kp_json *json, const char *key, const kp_measure_info *measure, double value) {
  kp_json_scaled(json, key, value, measure->unit == KP_UNIT_NS ? 9 : 0);
}

double kp_change_pct(double before, double after) {
  return before > 0 ? (after - before) * 100 / before : NAN;
}

kp_figure kp_change_figure(double before, double after) {
  double percent = kp_change_pct(before, after);
  kp_figure figure = kp_percent(percent);
  if (!isnan(percent)) {
    snprintf(figure.text, sizeof figure.text, "%c%.30s", percent <= -0.05 ? '-' : '+',
             kp_percent(fabs(percent)).text);
  }
  return figure;
}

kp_shown_label kp_place(const kp_path_index *index, uint32_t node, size_t width) {
  return node == KP_ROOT ? (kp_shown_label){"(whole run)"}
                         : kp_label_path(index->paths, node, width);
}

void kp_set_place(kp_grid *grid, size_t column, const kp_path_index *index, uint32_t node) {
  char *path = kp_allocated(kp_node_path_text(index->paths, node));
  kp_grid_set(grid, column, KP_PLAIN,
              *path ? path : kp_place(index, node, KP_LABEL_MAX_WIDTH).text);
  free(path);
}

void kp_put_path(kp_json *json, const char *key, const kp_path_index *index, uint32_t node) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(index->paths, node, path);
  kp_json_array(json, key);
  for (uint32_t i = 0; i < depth; i++) {
    kp_json_string(json, NULL, kp_node_label(index->paths, path[i]));
  }
  kp_json_end_array(json);
}

void kp_put_subject(kp_json *json, const kp_path_index *index, uint32_t node,
                    const kp_measure_info *measure) {
  kp_kind kind = kp_node_kind(index->paths, node);
  kp_put_path(json, "path", index, node);
  kp_json_string(json, "kind", kind == KP_KIND_ROOT ? NULL : kp_kind_name(kind));
  kp_json_string(json, "metric", measure->name);
}

void kp_put_notes(kp_json *json, const kp_path_index *index) {
  kp_json_array(json, "notes");
  for (size_t i = 0; i < index->note_count; i++) {
    kp_json_string(json, NULL, index->notes[i]);
  }
  kp_json_end_array(json);
}
