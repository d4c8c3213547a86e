#include "kpreport/render/history/dashboard.h"

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/compare/names.h"

static bool put_entries(kp_json *json, const kp_atlas *atlas, const kp_sample *sample,
                        void (*put)(kp_json *, const kp_dashboard_entry *)) {
  kp_names names = {0};
  bool ok = true;
  for (uint32_t row = 0; ok && row < sample->count; row++) {
    uint32_t node = sample->nodes[row];
    bool is_space = node != KP_ROOT && kp_node_kind(atlas->paths, node) == KP_KIND_SPACE;
    kp_dashboard_entry entry = {kp_name_node(&names, atlas->paths, node,
                                             is_space          ? " [peak memory]"
                                             : node == KP_ROOT ? " [wall]"
                                                               : ""),
                                .has_ranks = sample->ranks_present > 1};
    bool any = false;
    for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
      if (sample->figures[measure] && sample->figures[measure][row].parts[KP_PART_MAX] > 0) {
        entry.figures[measure] = &sample->figures[measure][row];
        any = true;
      }
    }
    if ((ok = entry.name) && any) {
      put(json, &entry);
    }
  }
  kp_strings_free(&names.given);
  return ok;
}

int kp_dashboard_export(const kp_args *args, bool array,
                        void (*put)(kp_json *json, const kp_dashboard_entry *entry)) {
  const kp_rules rules = {0};
  kp_profile *profile = kp_load_selected(args);
  kp_json json = {.out = profile ? kp_output(args) : NULL, .line_depth = 1};
  if (!json.out) {
    kp_profile_free(profile);
    return KP_EXIT_ERROR;
  }
  kp_atlas atlas;
  kp_sample sample = {0};
  bool ok = kp_atlas_open(&atlas, &rules) && kp_sample_take(&sample, &atlas, profile, "");
  if (ok && !sample.complete) {
    kp_warn("the run is incomplete, so its figures will look like an improvement");
  }
  (array ? kp_json_array : kp_json_object)(&json, NULL);
  ok = ok && put_entries(&json, &atlas, &sample, put);
  (array ? kp_json_end_array : kp_json_end_object)(&json);
  kp_sample_free(&sample);
  kp_atlas_free(&atlas);
  kp_profile_free(profile);
  return ok ? KP_EXIT_OK : kp_complain("out of memory");
}
