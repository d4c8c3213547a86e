/* The thread that takes snapshots of a running rank, for the deaths that no handler sees: SIGKILL
 * and the OOM killer. It adds nothing to the hooks. It takes one too when another rank of the host
 * is dying. It also writes for a dying thread, whose stack may be small and which must not hang on
 * a file system that does. */
#ifndef KP_CHECKPOINT_H
#define KP_CHECKPOINT_H

#include "libkpmpi/base/clock.h"
#include "libkpmpi/record/node.h"

/* For this long after a signal, whatever happens to the rank is taken to follow from it. */
#define KP_HANDLER_TIME (5 * KP_SECOND)

/* Starts the thread if CHECKPOINT or SIGNALS needs it, and ends it. */
void kp_checkpoint_start(void);
void kp_checkpoint_stop(void);

/* Starts it again after Kokkos's end, for a rank whose profile is in no file yet. It then saves
 * only when another rank of the host is dying. */
void kp_checkpoint_watch_for_alarms(void);

/* Why and where a rank is ending. */
typedef struct {
  kp_state state;
  const kp_node *position;
  bool speak;    /* this rank prints the message */
  bool is_final; /* no handler of the program can let it go on */
} kp_ending;

/* Has the thread call `save`, and waits for that at most `wait_ms`. Returns false, with nothing
 * done, if there is no thread. One caller at a time. Async-signal-safe. */
bool kp_checkpoint_save_ending(void (*save)(const kp_ending *), kp_ending ending, int wait_ms);

#endif
