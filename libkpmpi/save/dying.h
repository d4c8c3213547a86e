/* Saving the profile of a rank that is about to end without finalizing Kokkos. */
#ifndef KP_DYING_H
#define KP_DYING_H

#include "formats/model/profile.h"
#include "libkpmpi/record/node.h"

/* Saves the rank's profile with `state` as the reason and `position` as the place. With `speak` it
 * prints one line that says both. Async-signal-safe. */
void kp_save_dying(kp_state state, const kp_node *position, bool speak);

/* The process is about to end without another hook, as in MPI_Abort or exit: saves what there is.
 */
void kp_save_before_abrupt_end(void);

/* Notes that the run is over and saved, so that nothing which happens now can lose the profile. */
void kp_note_all_saved(void);
bool kp_is_all_saved(void);

#endif
