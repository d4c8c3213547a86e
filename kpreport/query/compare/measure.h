/* The figures that compare and history follow. Times are nanoseconds and sizes bytes. */
#ifndef KP_MEASURE_H
#define KP_MEASURE_H

#include "formats/base/json_writer.h"
#include "formats/base/units.h"
#include "formats/model/schema.h"

/* Wall time is the root's KP_MEASURE_TIME. */
typedef enum {
  KP_MEASURE_TIME,
  KP_MEASURE_GPU,
  KP_MEASURE_CALLS,
  KP_MEASURE_ALLOCS,
  KP_MEASURE_BYTES,
  KP_MEASURE_PEAK,
  KP_MEASURE_COUNT
} kp_measure;

static inline bool kp_measure_is_time(kp_measure measure) { return measure <= KP_MEASURE_GPU; }

/* Its name in JSON and in rules. */
const char *kp_measure_name(kp_measure measure, bool at_root);

/* What a sentence calls it. */
const char *kp_measure_title(kp_measure measure, bool at_root);

kp_figure kp_measure_figure(kp_measure measure, double value);

/* Times go out as seconds. */
void kp_measure_json(kp_json *json, const char *key, kp_measure measure, double value);

/* NAN where there was nothing before. */
double kp_change_pct(double before, double after);

/* "+12.3%", or "-" for NAN. */
kp_figure kp_signed_percent(double percent);

#endif
