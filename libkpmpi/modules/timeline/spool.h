/* Moves the lanes' records, and the names that they use, into the rank's file, a round at a time
 * and within the limits on its size. */
#ifndef KP_SPOOL_H
#define KP_SPOOL_H

#include "formats/kpt/timeline_items.h"

/* Once the rank's file exists. False when out of memory. */
bool kp_spool_open(uint64_t limit_bytes);

typedef enum {
  KP_ROUND_IF_NEEDED,
  KP_ROUND_ALWAYS,    /* also with no records, to show that the rank lived until now */
  KP_ROUND_IN_SIGNAL, /* the same, async-signal-safe, and giving up soon if the file is busy */
} kp_round;

/* Writes a round, from any thread; the last one if the lanes have stopped. It gives up if another
 * thread is writing one for long. Returns how the timeline has ended, if it has. */
kp_timeline_end kp_spool_write(kp_round round);

#endif
