/* The report of `kpreport check`. */
#ifndef KP_TEXT_NON_FINITE_H
#define KP_TEXT_NON_FINITE_H

#include "kpreport/render/text/view.h"

/* Prints the first finding in full, and a table of the later ones, to the view's screen. */
void kp_print_non_finite(kp_text_view *view);

#endif
