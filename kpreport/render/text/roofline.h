/* The text reports on kernels against the hardware. */
#ifndef KP_TEXT_ROOFLINE_H
#define KP_TEXT_ROOFLINE_H

#include "kpreport/query/roofline/roofline.h"
#include "kpreport/render/text/view.h"

/* Each prints the report of the command of that name. */
void kp_print_roofline(kp_text_view *view, const kp_roofline *roofline);
void kp_print_ceilings(const kp_screen *screen, const kp_ceilings *ceilings);
void kp_print_counters(kp_text_view *view, bool per_second);

#endif
