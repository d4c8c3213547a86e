/* For simulate_tree.c: the series of a rank whose nodes all run in each of its bins. */
#ifndef KP_SIMULATED_SERIES_H
#define KP_SIMULATED_SERIES_H

#include "formats/model/profile.h"

/* Adds as many rows as the library would write at most, to a profile that has its nodes. */
void add_simulated_series(kp_profile *profile);

#endif
