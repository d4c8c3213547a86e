/* Finds the ceilings of the machine that kpreport runs on. */
#ifndef KP_MEASURE_CEILINGS_H
#define KP_MEASURE_CEILINGS_H

#include "kpreport/read/ceilings_file.h"

/* Measures the host on every core that this process may use, which takes a few seconds, and asks
 * the CUDA driver about the first GPU, if there is one. Sets `was_disturbed` if even the best
 * trial of some test lost its cores to other work, so that its figure is too low. */
bool kp_ceilings_measure(kp_ceilings *ceilings, bool *was_disturbed, kp_error *error);

#endif
