/* For simulate_tree.c: the sample of meetings and the peers that a rank of a long run would have.
 *
 * In each step a rank works for 10 ms in six kernels, exchanges messages with six neighbours in one
 * MPI_Waitall, and calls MPI_Allreduce. SLOW_RANK works for 10 ms more in the first kernel, and all
 * others wait that long for the messages, most of them by way of other ranks. */
#ifndef KP_SIMULATED_WAITS_H
#define KP_SIMULATED_WAITS_H

#include "formats/model/profile.h"

enum { SLOW_RANK = 5, SIMULATED_STEPS = 1000, SIMULATED_DELAY_NS = 10000000 };

/* Adds all that to the profile of one rank, before it is derived. */
void add_simulated_waits(kp_profile *profile);

#endif
