/* Turns the sample of meetings (formats/model/wait_tables.h) into each MPI node's and call site's
 * waiting, its causes, and the time on an ideal network. docs/waits.md explains the method. */
#ifndef KP_RESOLVE_H
#define KP_RESOLVE_H

#include "formats/model/profile.h"

/* Does that once all ranks have been merged, and empties the sample. It leaves alone a profile that
 * has been resolved, or was recorded without these tables. False when out of memory, and the sample
 * is then still there. */
bool kp_resolve_waits(kp_profile *profile);

/* Whether kp_resolve_waits has work to do. */
bool kp_waits_are_unresolved(const kp_profile *profile);

#endif
