#include "formats/kpt/encode.h"

#include <stdlib.h>

#include "formats/model/cell.h"

static void encode_table(kp_writer *writer, const kp_profile *profile, kp_table table) {
  kp_write_table(writer, table);
  for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
    kp_write_row(writer, kp_row_key(profile, table, row));
    KP_EACH_METRIC (metric, profile, table) {
      const kp_metric_info *info = kp_metric_of(profile, metric);
      if (!profile->columns[metric] || (info->derived && !profile->head.merged)) {
        continue;
      }
      if (kp_cells_are_stats(profile, metric)) {
        kp_write_stat(writer, metric, (const kp_stat *)profile->columns[metric] + row);
      } else if (info->rule == KP_RULE_SQUARES) {
        kp_write_value(writer, metric, kp_get_squares(profile, metric, row));
      } else {
        kp_write_value(writer, metric, kp_get(profile, metric, row));
      }
    }
  }
}

/* A string that nothing refers to may be a secret that has been masked since. */
static void mark_used_strings(const kp_profile *profile, kp_table table, bool *used) {
  const kp_table_info *info = kp_table_of(profile, table);
  uint32_t count = kp_row_count(profile, table);
  for (uint32_t row = 0; row < count; row++) {
    kp_key key = kp_row_key(profile, table, row);
    used[info->label_is_number ? 0 : key.label] = true;
    used[info->tag_is_text ? key.tag : 0] = true;
  }
  KP_EACH_METRIC (metric, profile, table) {
    for (uint32_t row = 0; kp_metric_of(profile, metric)->rule == KP_RULE_TEXT && row < count;
         row++) {
      used[(uint32_t)kp_get(profile, metric, row)] = true;
    }
  }
}

bool kp_profile_encode(const kp_profile *profile, kp_origin origin, bool deflate, kp_sink sink,
                       void *context) {
  void *memory = malloc(kp_writer_size());
  bool *used = calloc(profile->strings.count, sizeof *used);
  if (!memory || !used) {
    free(memory);
    free(used);
    return false;
  }
  for (kp_table table = 0; table < profile->schema.table_count; table++) {
    mark_used_strings(profile, table, used);
  }
  kp_writer *writer = kp_writer_open(memory, &origin, deflate, sink, context);
  kp_write_head(writer, &profile->head);
  for (uint32_t id = 1; id < profile->strings.count; id++) {
    kp_write_string(writer, profile->strings.items[id].text,
                    used[id] ? profile->strings.items[id].length : 0);
  }
  kp_write_schema(writer, &profile->schema);
  for (kp_table table = 0; table < profile->schema.table_count; table++) {
    if (profile->head.merged || !kp_table_of(profile, table)->derived) {
      encode_table(writer, profile, table);
    }
  }
  bool written = kp_write_commit(writer);
  free(memory);
  free(used);
  return written;
}
