/* Requests for a snapshot, which kpreport or a stalled rank leaves in the run's folder: see
 * formats/kpt/run_folder.h. One rank of each host looks for them, and tells the others through the
 * host's board. Only the snapshot thread calls these, or another thread once that has ended. */
#ifndef KP_REQUESTS_H
#define KP_REQUESTS_H

#include <stdbool.h>

/* Looks at the file system if that is due and no other rank of the host has done it. */
void kp_requests_look(void);

/* Returns true once after each look that has found a new request. One load from memory. */
bool kp_requests_take(void);

/* Asks all ranks of the job for a snapshot, because this one has stalled. Returns false if another
 * rank has done so and has not withdrawn it. */
bool kp_requests_announce_stall(void);

/* Withdraws that, if it was this rank's. */
void kp_requests_withdraw_stall(void);

#endif
