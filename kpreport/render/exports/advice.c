/* The findings as JSON, for scripts. */
#include "kpreport/query/views/advice.h"
#include "analysis/line.h"
#include "formats/model/cell.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/render/exports/exports.h"
#include "kpreport/render/json/write_path.h"

void kp_write_advice(FILE *out, const kp_profile *profile) {
  kp_sites *sites = kp_sites_open(profile);
  kp_advice advice = kp_advice_of(profile, sites);
  kp_json json = {.out = out, .line_depth = 3};
  kp_json_object(&json, NULL);
  kp_json_array(&json, "findings");
  for (size_t i = 0; i < advice.findings.count; i++) {
    const kp_finding *finding = &advice.findings.items[i];
    kp_line message = {""};
    kp_line_add(&message, "%s %s", finding->evidence, finding->remedy);
    kp_json_object(&json, NULL);
    kp_json_string(&json, "code", finding->code);
    kp_json_path(&json, profile, finding->node);
    kp_json_string(&json, "subject", finding->subject);
    kp_json_string(&json, "function", finding->function);
    kp_json_seconds(&json, "cost_s", finding->cost_ns);
    if (finding->may_save_more) {
      kp_json_bool(&json, "may_save_more", true);
    }
    kp_json_string(&json, "message", message.text);
    kp_json_site(&json, sites, finding->site);
    kp_json_end_object(&json);
  }
  kp_json_end_array(&json);
  kp_json_array(&json, "caveats");
  for (size_t i = 0; i < advice.findings.caveat_count; i++) {
    kp_json_string(&json, NULL, advice.findings.caveats[i]);
  }
  kp_json_end_array(&json);
  kp_json_object(&json, "unexplained");
  kp_json_seconds(&json, "time_s", advice.findings.unexplained_ns);
  kp_json_string(&json, "message", advice.findings.unexplained);
  kp_json_end_object(&json);
  if (advice.nsight) {
    kp_json_object(&json, "gpu_kernel");
    kp_json_path(&json, profile, advice.gpu_kernel);
    kp_json_string(&json, "command", advice.nsight);
    kp_json_site(&json, sites, kp_get_text(profile, KP_NODE_SITE, advice.gpu_kernel));
    kp_json_end_object(&json);
  }
  kp_json_end_object(&json);
  kp_advice_free(&advice);
  kp_sites_close(sites);
}
