/* The waiting in a part of a run. A part that lacks some ranks or nodes cannot be resolved alone
 * (resolve.h). */
#ifndef KP_ADOPT_H
#define KP_ADOPT_H

#include "formats/model/profile.h"

/* Takes the results from the resolved `whole`, which has all ranks and the same nodes. False when
 * out of memory. */
bool kp_adopt_waits(kp_profile *part, const kp_profile *whole);

#endif
