#include "kpreport/render/json/writing.h"

#include <stdlib.h>

#include "formats/model/cell.h"
#include "kpreport/render/json/write_path.h"

static const kp_sorted_row no_rows = {.row = KP_NONE};

const kp_sorted_row *kp_rows_to_write(kp_writing *out, kp_table table, kp_metric weight) {
  const kp_sorted_row *rows = kp_sort_rows(out->profile, &out->tree, table, weight);
  out->failed |= !rows;
  return rows ? rows : &no_rows;
}

void kp_rows_written(const kp_sorted_row *rows) {
  if (rows != &no_rows) {
    free((void *)rows);
  }
}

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
