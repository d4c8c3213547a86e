#include <math.h>

#include "formats/model/label.h"
#include "kpreport/render/json/write_path.h"
#include "kpreport/render/scaling/report.h"

enum { NAME_WIDTH = 120 };

static void put_run(kp_json *json, const kp_scaling_point *point) {
  kp_json_object(json, NULL);
  kp_json_integer(json, "ranks", point->ranks);
  kp_json_seconds(json, "wall_s", point->run->wall_ns);
  kp_json_seconds(json, "mean_wall_s", kp_study_get(point->run, KP_STUDY_TIME, KP_ROOT));
  kp_json_number(json, "speedup", point->speedup);
  kp_json_number(json, "efficiency", point->efficiency);
  kp_json_object(json, "factors");
  kp_json_number(json, "computation", point->computation);
  for (unsigned i = 0; i < KP_FACTORS; i++) {
    kp_factor factor = kp_factor_at(&point->run->efficiency, i);
    if (i < KP_HOST_FACTORS || !isnan(factor.value)) {
      kp_json_number(json, factor.key, factor.value);
    }
  }
  kp_json_bool(json, "is_bound", point->run->efficiency.is_bound);
  kp_json_end_object(json);
  kp_json_integer(json, "repeats", point->repeats);
  kp_json_seconds(json, "fastest_wall_s", point->fastest_ns);
  kp_json_seconds(json, "slowest_wall_s", point->slowest_ns);
  kp_json_string(json, "program", point->run->program);
  kp_json_string(json, "source", point->run->source);
  kp_json_end_object(json);
}

static void put_node(kp_json *json, const kp_profile *paths, uint32_t node) {
  const char *special = kp_scaling_special_label(node);
  if (special) {
    kp_json_array(json, "path");
    kp_json_string(json, NULL, special);
    kp_json_end_array(json);
    kp_json_string(json, "name", special);
    kp_json_null(json, "kind");
  } else {
    kp_json_path(json, paths, node);
    kp_json_string(json, "name", kp_label_path(paths, node, NAME_WIDTH).text);
    kp_json_string(json, "kind", kp_kind_name(kp_node_kind(paths, node)));
  }
}

static void put_losses(kp_json *json, const char *key, const kp_scaling *scaling,
                       const kp_scaling_losses *losses) {
  kp_json_array(json, key);
  for (size_t i = 0; i < losses->count; i++) {
    const kp_scaling_loss *loss = &losses->nodes[i];
    kp_json_object(json, NULL);
    put_node(json, scaling->study->paths, loss->node);
    kp_json_number(json, "loss", loss->loss);
    kp_json_seconds(json, "lost_s", loss->lost_ns);
    kp_json_number(json, "exponent", loss->exponent);
    kp_json_array(json, "self_s");
    for (size_t at = 0; at < scaling->point_count; at++) {
      kp_json_seconds(json, NULL,
                      kp_scaling_time(&scaling->points[at], losses->figure, loss->node));
    }
    kp_json_end_array(json);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

void kp_scaling_json(FILE *out, const kp_scaling *scaling) {
  const kp_study *study = scaling->study;
  kp_json json = {.out = out, .line_depth = 2};
  kp_json_object(&json, NULL);
  kp_json_string(&json, "format", "kpmpi-scaling");
  kp_json_integer(&json, "version", 1);
  kp_json_string(&json, "scaling", scaling->kind == KP_STRONG_SCALING ? "strong" : "weak");
  kp_json_array(&json, "runs");
  for (size_t i = 0; i < scaling->point_count; i++) {
    put_run(&json, &scaling->points[i]);
  }
  kp_json_end_array(&json);
  put_losses(&json, "nodes", scaling, &scaling->host);
  put_losses(&json, "gpu_nodes", scaling, &scaling->gpu);
  kp_json_array(&json, "left_out");
  for (size_t i = 0; i < study->left_out_count; i++) {
    kp_json_object(&json, NULL);
    kp_json_string(&json, "source", study->left_out[i].source);
    kp_json_string(&json, "reason", study->left_out[i].reason);
    kp_json_end_object(&json);
  }
  kp_json_end_array(&json);
  kp_json_end_object(&json);
}
