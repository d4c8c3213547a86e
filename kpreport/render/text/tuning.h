/* The report of `kpreport tuning`. */
#ifndef KP_TEXT_TUNING_H
#define KP_TEXT_TUNING_H

#include "kpreport/render/text/view.h"

/* Prints what was chosen, gained and tried for each subject to the view's screen. */
void kp_print_tuning(kp_text_view *view);

#endif
