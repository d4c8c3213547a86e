/* Counts values in bins that are 3 to 6% wide, sixteen to each doubling. One thread at a time adds
 * to a histogram, and any thread may read it. All zeros is an empty one. */
#ifndef KP_HISTOGRAM_H
#define KP_HISTOGRAM_H

#include "libkpmpi/base/lock.h"

/* The last bin also takes the values from 2^43 on, which as clock ticks is about an hour. */
enum { KP_HISTOGRAM_BINS = 640 };

typedef struct {
  _Atomic uint64_t least;
  _Atomic uint64_t most;
  _Atomic uint64_t count;
  _Atomic uint64_t bins[KP_HISTOGRAM_BINS];
} kp_histogram;

/* Counts `value` that many `times`. */
void kp_histogram_add(kp_histogram *histogram, uint64_t value, uint64_t times);

/* The value that `percent` of all values do not exceed; for 0 percent, the least. Besides those
 * that were counted there are `smaller` values, which lie below them all. The result is 0 if it
 * would be one of those, or if the histogram is empty. Async-signal-safe. */
uint64_t kp_histogram_quantile(const kp_histogram *histogram, unsigned percent, uint64_t smaller);

#endif
