#include "libkpmpi/modules/gpu/busy.h"

#include <string.h>

static kp_busy_span *first_after(kp_busy *busy) {
  return &busy->spans[KP_BUSY_SPANS - busy->after];
}

/* Halves the number of spans in the older half of a full buffer. */
static void coarsen(kp_busy *busy) {
  kp_busy_span *spans = busy->spans;
  for (size_t i = 0; i < KP_BUSY_SPANS / 4; i++) {
    kp_busy_span a = spans[2 * i];
    kp_busy_span b = spans[2 * i + 1];
    spans[i] = (kp_busy_span){a.start, b.end, a.idle + (b.start - a.end) + b.idle};
  }
  memmove(&spans[KP_BUSY_SPANS / 4], &spans[KP_BUSY_SPANS / 2], KP_BUSY_SPANS / 2 * sizeof *spans);
  busy->before = KP_BUSY_SPANS / 4 * 3;
  busy->after = 0;
}

/* Leaves before the gap the spans that end by `time`. */
static void move_gap(kp_busy *busy, uint64_t time) {
  while (busy->before > 0 && busy->spans[busy->before - 1].end > time) {
    busy->after++;
    *first_after(busy) = busy->spans[--busy->before];
  }
  while (busy->after > 0 && first_after(busy)->end <= time) {
    busy->spans[busy->before++] = *first_after(busy);
    busy->after--;
  }
}

/* The idle time of `span` that lies outside start..end, which overlaps it. */
static uint64_t idle_outside(kp_busy_span span, uint64_t start, uint64_t end) {
  uint64_t outside =
      (start > span.start ? start - span.start : 0) + (end < span.end ? span.end - end : 0);
  return (uint64_t)((unsigned __int128)span.idle * outside / (span.end - span.start));
}

void kp_busy_add(kp_busy *busy, uint64_t start, uint64_t end) {
  if (end <= start) {
    return;
  }
  if (busy->before + busy->after == KP_BUSY_SPANS) {
    coarsen(busy);
  }
  move_gap(busy, start);
  kp_busy_span joined = {start, end, 0};
  for (; busy->after > 0 && first_after(busy)->start < end; busy->after--) {
    kp_busy_span span = *first_after(busy);
    busy->total -= span.end - span.start - span.idle;
    joined.start = span.start < joined.start ? span.start : joined.start;
    joined.end = span.end > joined.end ? span.end : joined.end;
    joined.idle += idle_outside(span, start, end);
  }
  busy->total += joined.end - joined.start - joined.idle;
  busy->spans[busy->before++] = joined;
}
