/* Prints an outline, top-down or bottom-up, with its notes. */
#ifndef KP_TREES_H
#define KP_TREES_H

#include "kpreport/render/text/view.h"

/* False after printing an error. */
bool kp_print_outline(kp_view *view, const kp_outline *outline);

#endif
