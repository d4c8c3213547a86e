/* The thread that takes snapshots of a running rank, for the deaths that no handler sees: SIGKILL
 * and the OOM killer. It adds nothing to the hooks. */
#ifndef KP_CHECKPOINT_H
#define KP_CHECKPOINT_H

#include "libkpmpi/record/node.h"

void kp_checkpoint_start(void);
void kp_checkpoint_stop(void);

/* Has the thread save for a signal, and waits a tenth of a second at most. False if there is no
 * thread. Async-signal-safe. */
bool kp_checkpoint_save_for_signal(kp_state state, const kp_node *position, bool speak);

#endif
