/* Points the program's and its libraries' calls of MPI at the wrappers, and has dlsym give those
 * too. A wrapper goes on to what the loader would have chosen, and a slot that holds anything else
 * is left alone. */
#ifndef KP_REBIND_H
#define KP_REBIND_H

#include <stdbool.h>

#include "libkpmpi/rebind/stand_in.h"

enum { KP_MAX_WRAPPERS = 2048 };

/* Once. `library` is the handle of the MPI library. `has_started` says whether MPI_Init has been
 * called. `caught` is called on any thread that has rebound a call, or whose dlsym gets a wrapper.
 */
void kp_rebind_start(void *library, const kp_wrapper *wrappers, bool (*has_started)(void),
                     void (*caught)(void));

/* Rebinds the objects that were loaded since the last scan, and returns whether one of them calls
 * MPI. Cheap if there are none. On any thread, inside kp_caller_state_save; it returns at once
 * while another scans. */
bool kp_rebind_scan(void);

/* Whether some call of MPI_Finalize has been rebound. */
bool kp_rebind_covers_finalize(void);

#endif
