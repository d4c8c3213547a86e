#include "kpreport/render/json/writing.h"

#include "formats/model/cell.h"
#include "kpreport/render/json/write_path.h"

/* The root is not in the list of nodes. */
void kp_write_id(kp_writing *out, const char *key, uint32_t node) {
  kp_json_number(&out->json, key, node == KP_ROOT ? NAN : out->tree.nodes[node].position - 1.0);
}

void kp_write_place(kp_writing *out, uint32_t node) {
  kp_json_path(&out->json, out->profile, node);
  kp_write_id(out, "node", node);
}

void kp_write_site(kp_writing *out, kp_metric metric, uint32_t row) {
  const char *backtrace = kp_get_text(out->profile, metric, row);
  if (*backtrace) {
    kp_json_site(&out->json, out->sites, backtrace);
  }
}
