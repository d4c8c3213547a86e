/* Writes the sample of meetings into the tables of a snapshot. */
#ifndef KP_MEETING_ROWS_H
#define KP_MEETING_ROWS_H

#include "libkpmpi/record/metrics.h"

/* Each writes the rows of one table, and is async-signal-safe. They are called in this order. */
void kp_write_meetings(const kp_snapshot *snapshot);
void kp_write_meeting_calls(const kp_snapshot *snapshot);
void kp_write_meeting_work(const kp_snapshot *snapshot);
void kp_write_meeting_stacks(const kp_snapshot *snapshot);
void kp_write_meeting_thresholds(const kp_snapshot *snapshot);

#endif
