/* The table of how kernels were launched on the GPU. */
#ifndef KP_TEXT_SHAPES_H
#define KP_TEXT_SHAPES_H

#include "kpreport/render/text/view.h"

/* Prints those that pass the threshold. For a run with GPU time and no shapes it prints one line
 * that says so, and for any other run nothing. */
void kp_print_shapes(const kp_text_view *view);

#endif
