/* `memory --events` and `memory --over-time`. Each opens the selection, writes to kp_output and
 * returns the exit status. */
#ifndef KP_MEMORY_VIEWS_H
#define KP_MEMORY_VIEWS_H

#include "kpreport/commands/cli/args.h"

int kp_memory_events(const kp_args *args);
int kp_memory_over_time(const kp_args *args);

#endif
