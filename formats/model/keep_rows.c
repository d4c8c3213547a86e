#include "formats/model/keep_rows.h"

#include <stdlib.h>
#include <string.h>

void kp_keep_rows(kp_profile *profile, kp_table table, const bool *kept) {
  kp_rows *rows = &profile->tables[table];
  uint32_t count = rows->count;
  rows->count = rows->expected = 0;
  kp_index_empty(&rows->index);
  free(rows->absent);
  rows->absent = NULL;
  for (uint32_t row = 0; row < count; row++) {
    uint32_t place = kept[row] ? kp_row_add(profile, table, rows->keys[row]) : KP_NONE;
    KP_EACH_METRIC (metric, profile, table) {
      char *cells = profile->columns[metric];
      size_t size = kp_cell_size(profile, metric);
      if (cells && place != row) {
        if (place != KP_NONE) {
          memcpy(cells + place * size, cells + row * size, size);
        }
        memset(cells + row * size, 0, size);
      }
    }
  }
}
