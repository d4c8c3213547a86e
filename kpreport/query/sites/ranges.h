/* Finds what lies at an address, among ranges of code that are equal or do not overlap. */
#ifndef KP_RANGES_H
#define KP_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t start;
  uint64_t end;
  uintptr_t value;
} kp_range;

/* All zeros is empty. */
typedef struct {
  kp_range *items;
  size_t count;
  bool sorted;
} kp_ranges;

/* Leaves out empty ranges, and those at 0, where a linker puts the code that it has discarded. */
void kp_ranges_add(kp_ranges *ranges, uint64_t start, uint64_t end, uintptr_t value);

/* NULL if there is none. It lasts until the next is added. */
const kp_range *kp_ranges_find(kp_ranges *ranges, uint64_t address);

void kp_ranges_free(kp_ranges *ranges);

#endif
