/* The report's "efficiency" and "causes". They follow from its tables, and are not read back. */
#include <stdlib.h>

#include "analysis/waits/efficiency.h"
#include "kpreport/query/views/late_work.h"
#include "kpreport/render/json/writing.h"

static void write_efficiency(kp_writing *out) {
  kp_efficiency efficiency = kp_efficiency_of(out->profile);
  kp_json_object(&out->json, "efficiency");
  for (unsigned index = 0; index < KP_FACTORS; index++) {
    kp_factor factor = kp_factor_at(&efficiency, index);
    if (index < KP_HOST_FACTORS || !isnan(factor.value)) {
      kp_json_number(&out->json, factor.key, round(factor.value * 1e6) / 1e6);
    }
  }
  if (efficiency.is_bound) {
    kp_json_bool(&out->json, "is_bound", true);
  }
  kp_json_end_object(&out->json);
}

static void write_cause(kp_writing *out, const kp_late_work *cause) {
  kp_json_object(&out->json, NULL);
  kp_write_place(out, cause->node);
  kp_json_string(&out->json, "function", cause->function ? cause->function->function : NULL);
  kp_json_number(&out->json, "rank", cause->rank == KP_NONE ? NAN : (double)cause->rank);
  kp_json_seconds(&out->json, "wait_s", round(cause->wait_ns));
  kp_json_seconds(&out->json, "passed_on_s", round(cause->passed_on_ns));
  kp_json_bool(&out->json, "in_turn", kp_is_done_in_turn(cause));
  if (cause->is_bound) {
    kp_json_bool(&out->json, "is_bound", true);
  }
  kp_json_end_object(&out->json);
}

void kp_write_waits(kp_writing *out) {
  write_efficiency(out);
  kp_late_works causes = kp_late_work_of(out->profile, out->sites, KP_LEAST_CAUSE_PCT);
  if (causes.is_measured) {
    kp_json_array(&out->json, "causes");
    for (uint32_t i = 0; i < causes.count; i++) {
      write_cause(out, &causes.items[i]);
    }
    kp_json_end_array(&out->json);
  } else {
    kp_json_null(&out->json, "causes");
  }
  free(causes.items);
}
