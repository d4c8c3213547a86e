/* A scaling study as Extra-P's JSON input. Extra-P wants every call path measured at every point,
 * and self times, which it adds up along its own call tree. */
#include "kpreport/render/exports/extrap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/json_writer.h"
#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"

typedef struct {
  const char *name;
  kp_study_figure figure;
  int scale;
  bool summed; /* over the ranks, rather than their mean */
} metric;

static const metric metrics[] = {
    {"time", KP_STUDY_SELF, 9, false},          {"time_inclusive", KP_STUDY_TIME, 9, false},
    {"time_all_ranks", KP_STUDY_SELF, 9, true}, {"gpu_time", KP_STUDY_GPU_SELF, 9, false},
    {"visits", KP_STUDY_CALLS, 0, false},       {"bytes", KP_STUDY_BYTES, 0, false},
};

enum { METRICS = sizeof metrics / sizeof *metrics };

/* A metric is written if every run knows it, and it is not 0 throughout. */
static bool is_measured(const kp_study *study, kp_study_figure figure) {
  double sum = 0;
  for (size_t i = 0; i < study->run_count; i++) {
    for (uint32_t node = 0; node < study->runs[i].node_count; node++) {
      sum += kp_study_get(&study->runs[i], figure, node);
    }
  }
  return sum > 0;
}

static bool has_namesake(const kp_profile *paths, uint32_t node) {
  for (kp_kind kind = KP_KIND_REGION; kind < KP_KIND_COUNT; kind++) {
    uint32_t sibling =
        kp_match_child(paths, kp_node_parent(paths, node), kp_node_label(paths, node), kind);
    if (sibling != KP_NONE && sibling != node) {
      return true;
    }
  }
  return false;
}

/* Extra-P splits a call path at each "->", so one inside a label is written "-\x3e". */
static void put_label(FILE *out, const char *label) {
  for (const char *arrow; (arrow = strstr(label, "->")); label = arrow + 2) {
    fprintf(out, "%.*s-\\x3e", (int)(arrow - label), label);
  }
  fputs(label, out);
}

/* The caller frees it. */
static char *call_path(const kp_profile *paths, uint32_t node) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = kp_allocated(open_memstream(&text, &size));
  fputs("main", out);
  uint32_t path[KP_MAX_PATH];
  for (uint32_t i = 0, depth = kp_node_path(paths, node, path); i < depth; i++) {
    const char *label = kp_node_label(paths, path[i]);
    fputs("->", out);
    put_label(out, label[0] ? label : KP_EMPTY_LABEL);
    if (has_namesake(paths, path[i])) {
      fprintf(out, " [%s]", kp_kind_name(kp_node_kind(paths, path[i])));
    }
  }
  kp_check_memory(fclose(out) == 0);
  return text;
}

static void put_measurements(kp_json *json, const kp_study *study, const metric *wanted,
                             uint32_t node) {
  kp_json_array(json, wanted->name);
  for (size_t first = 0; first < study->run_count; first += kp_study_repeats(study, first)) {
    uint32_t ranks = study->runs[first].head.run_ranks;
    kp_json_object(json, NULL);
    kp_json_array(json, "point");
    kp_json_integer(json, NULL, ranks);
    kp_json_end_array(json);
    kp_json_array(json, "values");
    for (size_t i = first; i < first + kp_study_repeats(study, first); i++) {
      double mean = fmax(kp_study_get(&study->runs[i], wanted->figure, node), 0);
      kp_json_scaled(json, NULL, wanted->summed ? mean * ranks : mean, wanted->scale);
    }
    kp_json_end_array(json);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

void kp_write_extrap(FILE *out, const kp_study *study) {
  bool measured[METRICS];
  for (size_t i = 0; i < METRICS; i++) {
    measured[i] = is_measured(study, metrics[i].figure);
  }
  kp_tree tree;
  kp_check_memory(kp_tree_build(&tree, study->paths));
  kp_json json = {.out = out, .line_depth = 3};
  kp_json_object(&json, NULL);
  kp_json_array(&json, "parameters");
  kp_json_string(&json, NULL, "p");
  kp_json_end_array(&json);
  kp_json_object(&json, "measurements");
  for (uint32_t position = 0; position < tree.count; position++) {
    char *name = call_path(study->paths, tree.order[position]);
    kp_json_object(&json, name);
    for (size_t i = 0; i < METRICS; i++) {
      if (measured[i]) {
        put_measurements(&json, study, &metrics[i], tree.order[position]);
      }
    }
    kp_json_end_object(&json);
    free(name);
  }
  kp_json_end_object(&json);
  kp_json_end_object(&json);
  kp_tree_free(&tree);
}
