/* The frames that kpreport's queries compute. Each function fills an empty frame. Where the profile
 * lacks the data, the frame gets its columns, no rows and a note. */
#ifndef KP_COMPUTED_FRAMES_H
#define KP_COMPUTED_FRAMES_H

#include "kpreport/library/frame.h"
#include "kpreport/library/profile.h"

void kp_fill_with_steps(kp_frame *frame, const kpmpi_profile *profile);
void kp_fill_with_functions(kp_frame *frame, const kpmpi_profile *profile);
void kp_fill_with_waits(kp_frame *frame, const kpmpi_profile *profile);
void kp_fill_with_causes(kp_frame *frame, const kpmpi_profile *profile);
void kp_fill_with_efficiency(kp_frame *frame, const kpmpi_profile *profile);
void kp_fill_with_peers(kp_frame *frame, const kpmpi_profile *profile);

#endif
