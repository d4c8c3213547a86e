#include "kpreport/query/sites/ranges.h"

#include <stdlib.h>

#include "kpreport/base/memory.h"

void kp_ranges_add(kp_ranges *ranges, uint64_t start, uint64_t end, uintptr_t value) {
  if (start > 1 && start < end) {
    ranges->items = kp_xgrow(ranges->items, ranges->count, sizeof(kp_range));
    ranges->items[ranges->count++] = (kp_range){start, end, value};
    ranges->sorted = false;
  }
}

/* Of equal ranges the lowest value comes last, and so is found. */
static int by_start(const void *left, const void *right) {
  const kp_range *a = left;
  const kp_range *b = right;
  return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                              : (a->value < b->value) - (a->value > b->value);
}

const kp_range *kp_ranges_find(kp_ranges *ranges, uint64_t address) {
  kp_range *items = ranges->items;
  size_t low = 0;
  size_t high = ranges->count;
  if (high > 0 && !ranges->sorted) {
    qsort(items, high, sizeof *items, by_start);
    ranges->sorted = true;
  }
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (items[middle].start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low > 0 && address < items[low - 1].end ? &items[low - 1] : NULL;
}

void kp_ranges_free(kp_ranges *ranges) {
  free(ranges->items);
  *ranges = (kp_ranges){0};
}
