/* The time during which a device did anything: the length of the union of intervals that come in
 * any order, in a structure of fixed size. It is exact while no interval comes later than
 * KP_BUSY_SPANS / 2 others. Older history is kept coarsely, and an interval that ends inside a
 * coarse span is credited with its share of that span's idle time. All zeros is empty. */
#ifndef KP_GPU_BUSY_H
#define KP_GPU_BUSY_H

#include <stdint.h>

enum { KP_BUSY_SPANS = 1 << 15 };

typedef struct {
  uint64_t start;
  uint64_t end;
  uint64_t idle; /* within it; 0 until it is joined with a neighbour to make room */
} kp_busy_span;

/* Disjoint spans in order, as a gap buffer: the first `before` and the last `after` are in use. The
 * gap stays where the last interval went, since the next one is usually close to it. */
typedef struct {
  uint64_t total;
  uint32_t before;
  uint32_t after;
  kp_busy_span spans[KP_BUSY_SPANS];
} kp_busy;

void kp_busy_add(kp_busy *busy, uint64_t start, uint64_t end);

#endif
