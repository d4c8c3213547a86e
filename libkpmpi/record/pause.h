/* Pausing the recorder from inside a program. The stacks are still followed, so that paths are
 * right when recording resumes, but calls are not counted and the pause is cut out of open calls.
 */
#ifndef KP_PAUSE_H
#define KP_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

/* Pauses or resumes all threads. Pauses do not nest. */
void kp_pause_set(bool paused);

/* Async-signal-safe. */
bool kp_is_paused(void);

/* Whether recording was paused at a recent tick, as far as the last thousand changes tell. */
bool kp_was_paused(uint64_t moment);

/* The ticks spent paused up to `now`. Async-signal-safe. */
uint64_t kp_paused_ticks(uint64_t now);

/* Takes so many ticks, in which the tool made the program wait, out of the wall time. They are
 * those of a pause, or came before the first hook was recorded. */
void kp_pause_cut_from_wall(uint64_t waited);

/* The sum of those. Async-signal-safe. */
uint64_t kp_ticks_cut_from_wall(void);

#endif
