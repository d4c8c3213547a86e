/* The reports on a run over time. */
#ifndef KP_STEPS_REPORT_H
#define KP_STEPS_REPORT_H

#include "analysis/series/steps.h"
#include "kpreport/render/text/view.h"

/* `kpreport steps`, as text and as JSON. `steps` are those of the profile, with or without a loop.
 */
void kp_print_steps(kp_text_view *view, const kp_steps *steps);
void kp_write_steps(FILE *out, const kp_profile *profile, const kp_steps *steps);

/* `kpreport memory` for a part of a run, which has only the totals of the series. */
void kp_print_memory_in_window(kp_text_view *view);

#endif
