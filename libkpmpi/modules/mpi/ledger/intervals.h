/* Works out when the ranks of each message and collective last met, and offers the meeting to the
 * sample. Only the main thread's calls are followed, after they have ended. The caller holds the
 * ledger's lock. */
#ifndef KP_INTERVALS_H
#define KP_INTERVALS_H

#include "libkpmpi/modules/mpi/ledger/requests.h"
#include "libkpmpi/modules/mpi/waits/meetings.h"

/* Moves the clock past a call of `node`. A call that was `in_vain` is a poll that found nothing,
 * and its time counts towards the meeting that the node ends next. */
void kp_intervals_pass(const kp_node *node, uint64_t start, uint64_t end, bool in_vain);

/* Forgets when ranks last met, because a call was made while recording was paused. */
void kp_intervals_restart(uint64_t now);

/* The rest are about the call that was passed last. */

/* Its description for the `sharers` meetings that end in it. It lasts until the next call. */
const kp_meeting_call *kp_intervals_call(uint32_t stack, uint32_t sharers);

/* It sent or received the message with that number. `call` is NULL for a send that it left open,
 * and the result is then the ticket of the meeting, or 0. */
uint64_t kp_meet_in_message(kp_message_stream *stream, kp_meeting_type type, uint64_t number,
                            const kp_meeting_call *call);

/* It completed that collective. */
void kp_meet_in_collective(const kp_pending *collective, bool is_tight,
                           const kp_meeting_call *call);

/* The ticks of the intervals of all tight collectives of the whole job. Async-signal-safe. */
uint64_t kp_ticks_in_step(void);

#endif
