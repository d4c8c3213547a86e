/* The first lines of every text report. */
#ifndef KP_HEADING_H
#define KP_HEADING_H

#include "formats/model/profile.h"
#include "kpreport/render/text/screen.h"

/* What the run was, whether it is incomplete, and the filter that it was recorded with. */
void kp_print_heading(const kp_screen *screen, const kp_profile *profile);

/* For reports of time: what there is to know about how kernels and MPI calls were timed. */
void kp_print_time_caveats(const kp_screen *screen, const kp_profile *profile);

#endif
