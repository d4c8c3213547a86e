/* An analysed history in each format. Failed writes show in the stream's error flag. */
#ifndef KP_HISTORY_REPORT_H
#define KP_HISTORY_REPORT_H

#include "kpreport/query/history/history.h"
#include "kpreport/render/compare/figures.h"

void kp_history_text(const kp_screen *screen, const kp_history *history);
void kp_history_json(FILE *out, const kp_history *history);

#endif
