/* Where perf_event is forbidden: the table `gaps`. The sampler's thread looks whether the main one
 * is between two calls. If so, it has that thread's next hook say which call came next. */
#ifndef KP_GAPS_H
#define KP_GAPS_H

#include "libkpmpi/record/module.h"

/* In the `start` of the module, whose `event` must be kp_gaps_event. */
void kp_gaps_start(const kp_module *module);
void kp_gaps_event(const kp_event *event, void **state);

/* These are for one thread at a time. A look stands for the `ns` since the one before. The gap in
 * which a run ends has no next call. */
void kp_gaps_look(uint64_t ns);
void kp_gaps_finish(void);

#endif
