/* Gives a part of a run the errors of its estimated GPU times, which the series does not hold. */
#ifndef KP_WINDOW_ERRORS_H
#define KP_WINDOW_ERRORS_H

#include "formats/model/profile.h"

/* Gives the node `row` of the window, whose own GPU time is set, its share of the error that `node`
 * has in the whole run. It does nothing for a time that was measured in full. */
void kp_window_take_error(kp_profile *window, uint32_t row, const kp_profile *whole, uint32_t node);

#endif
