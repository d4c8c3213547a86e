/* The reports of `kpreport scaling`. Failed writes show in the stream's error flag. */
#ifndef KP_SCALING_REPORT_H
#define KP_SCALING_REPORT_H

#include "kpreport/query/scaling/scaling.h"
#include "kpreport/render/text/screen.h"

/* Lists the `top` nodes with the largest loss or gain, and the rest as one row. */
void kp_scaling_text(const kp_screen *screen, const kp_scaling *scaling, size_t top);

/* Every node. The page of --format html has the same data. */
void kp_scaling_json(FILE *out, const kp_scaling *scaling);

#endif
