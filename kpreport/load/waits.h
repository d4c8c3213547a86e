/* The last step of loading: works out who waited for whom, which needs all ranks and all nodes. */
#ifndef KP_LOAD_WAITS_H
#define KP_LOAD_WAITS_H

#include "kpreport/load/input.h"

/* Resolves the waiting in `profile`, which was loaded from `run` with these options. If they left
 * out ranks, or their transform has made it one that `lacks_nodes`, it loads the whole run as well.
 */
void kp_load_waits(const kp_run *run, const kp_load_options *options, bool lacks_nodes,
                   kp_profile *profile);

#endif
