/* The part of `info` and `watch` that is about stalled ranks. */
#ifndef KP_TEXT_HANG_H
#define KP_TEXT_HANG_H

#include "kpreport/render/text/view.h"

/* Prints nothing unless some rank has stalled. */
void kp_print_hang(const kp_text_view *view);

#endif
