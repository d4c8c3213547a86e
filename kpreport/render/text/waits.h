/* The report of kpreport waits. */
#ifndef KP_TEXT_WAITS_H
#define KP_TEXT_WAITS_H

#include "kpreport/render/text/view.h"

/* Prints the whole report to the view's screen. */
void kp_print_waits(kp_text_view *view);

/* Its last part: the pairs of ranks that exchange most, and the sizes of their messages. */
void kp_print_peers(const kp_text_view *view);

#endif
