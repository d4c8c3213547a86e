/* The report of `kpreport diff`. Failed writes show in the stream's error flag. */
#ifndef KP_DIFFERENCE_REPORT_H
#define KP_DIFFERENCE_REPORT_H

#include "kpreport/query/compare/difference.h"
#include "kpreport/render/compare/figures.h"

/* Each writes `difference`, which was found from `comparison`. */
void kp_difference_text(const kp_screen *screen, const kp_comparison *comparison,
                        const kp_difference *difference);
void kp_difference_json(FILE *out, const kp_comparison *comparison,
                        const kp_difference *difference);

#endif
