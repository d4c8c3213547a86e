#include "formats/kpt/encode.h"

#include <stdlib.h>

#include "formats/model/cell.h"

static void encode_table(kp_writer *writer, const kp_profile *profile, kp_table table) {
  kp_metric_range range = kp_table_metrics(table);
  kp_write_table(writer, table);
  for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
    kp_write_row(writer, kp_row_key(profile, table, row));
    for (kp_metric metric = range.first; metric < range.end; metric++) {
      if (!profile->columns[metric] || (kp_metrics[metric].derived && !profile->head.merged)) {
        continue;
      }
      if (kp_cells_are_stats(profile, metric)) {
        kp_write_stat(writer, metric, (const kp_stat *)profile->columns[metric] + row);
      } else if (kp_metrics[metric].rule == KP_RULE_SQUARES) {
        kp_write_value(writer, metric, kp_get_squares(profile, metric, row));
      } else {
        kp_write_value(writer, metric, kp_get(profile, metric, row));
      }
    }
  }
}

bool kp_profile_encode(const kp_profile *profile, kp_origin origin, bool deflate, kp_sink sink,
                       void *context) {
  void *memory = malloc(kp_writer_size());
  if (!memory) {
    return false;
  }
  kp_writer *writer = kp_writer_open(memory, &origin, deflate, sink, context);
  kp_write_head(writer, &profile->head);
  for (uint32_t id = 1; id < profile->strings.count; id++) {
    kp_write_string(writer, profile->strings.items[id].text, profile->strings.items[id].length);
  }
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    if (profile->head.merged || !kp_tables[table].derived) {
      encode_table(writer, profile, table);
    }
  }
  bool written = kp_write_commit(writer);
  free(memory);
  return written;
}
