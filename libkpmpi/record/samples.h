/* What other modules can learn from the samples of the main thread. The module `samples` provides
 * it; in a build without it, with SAMPLE=0 and where perf_event is forbidden, there are none. */
#ifndef KP_RECORD_SAMPLES_H
#define KP_RECORD_SAMPLES_H

#include "libkpmpi/record/node.h"

/* A stretch of the main thread's wall time, on or off the CPU. */
typedef struct {
  const kp_node *node; /* the innermost that was open */
  uint32_t stack;      /* id of the label with its stack (formats/model/samples.h); 0 if unknown */
  uint64_t ticks;      /* a moment within it */
  uint64_t ns;         /* how much time it stands for */
} kp_sample;

/* One module may set this in its `start`. It is told of each sample up to 0.1 s
 * later, by one thread at a time, and of the last ones before the final snapshot. It may not call
 * malloc. */
extern __attribute__((visibility("hidden"))) void (*kp_sample_observer)(const kp_sample *sample);

/* The stack in which the main thread was last seen, running or blocked, and the tick of that
 * moment. Both are 0 until then. Any thread may read them. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t kp_latest_sample_stack;
extern __attribute__((visibility("hidden"))) _Atomic uint64_t kp_latest_sample_ticks;

#endif
