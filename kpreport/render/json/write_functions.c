#include "kpreport/render/json/write_functions.h"

#include <stdlib.h>

#include "kpreport/query/views/functions.h"

static void write_if_any(kp_writing *out, const char *key, kp_stat stat, kp_unit unit) {
  if (stat.sum > 0) {
    kp_write_stat_object(out, key, stat, kp_unit_scale(unit));
  }
}

void kp_write_functions(kp_writing *out) {
  if (kp_sample_tables_of(&out->profile->schema).samples == KP_NO_TABLE) {
    return;
  }
  kp_functions functions = kp_functions_of(out->profile, out->sites, KP_ALL_PLACES);
  kp_json_array(&out->json, "functions");
  for (const kp_function *at = functions.items; at < functions.items + functions.count; at++) {
    kp_json_object(&out->json, NULL);
    kp_json_site_members(&out->json, &at->site);
    kp_write_stat_object(out, "self_s", at->self, kp_unit_scale(KP_UNIT_NS));
    kp_write_stat_object(out, "total_s", at->total, kp_unit_scale(KP_UNIT_NS));
    write_if_any(out, "outside_kernels_s", at->outside, KP_UNIT_NS);
    write_if_any(out, "system_s", at->system, KP_UNIT_NS);
    write_if_any(out, "workers_s", at->workers, KP_UNIT_NS);
    write_if_any(out, "core_wait_s", at->core_wait, KP_UNIT_NS);
    write_if_any(out, "blocked_s", at->blocked, KP_UNIT_NS);
    write_if_any(out, "read_bytes", at->read_bytes, KP_UNIT_BYTES);
    write_if_any(out, "written_bytes", at->written_bytes, KP_UNIT_BYTES);
    if (at->library) {
      kp_json_string(&out->json, "library", at->library);
    }
    kp_json_end_object(&out->json);
  }
  kp_json_end_array(&out->json);
  free(functions.items);
}
