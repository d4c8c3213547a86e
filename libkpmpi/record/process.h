/* What the operating system says about this process, as facts of its profile. */
#ifndef KP_PROCESS_H
#define KP_PROCESS_H

#include "libkpmpi/base/labels.h"

/* The command, the cores that it may run on, its memory limit and its host. */
void kp_process_describe(void);

/* The rest is async-signal-safe. */

uint32_t kp_process_host_label(void);
uint64_t kp_process_rss(void);

/* Updates the facts about resident memory. One thread at a time. */
void kp_process_measure(void);

#endif
