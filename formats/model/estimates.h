/* The error of GPU times that are estimates. It is a bound that holds 19 times out of 20. Errors
 * are summed over nodes and labels, which can only overstate them. */
#ifndef KP_ESTIMATES_H
#define KP_ESTIMATES_H

#include "formats/base/units.h"
#include "formats/model/cell.h"

#define KP_GPU_ERROR "gpu_error"

/* The metric that holds the error of `time`, which is KP_NODE_GPU, KP_LABEL_GPU or the _SELF of
 * either. KP_NO_METRIC for any other metric, and if the profile has none. */
kp_metric kp_gpu_error_metric(const kp_profile *profile, kp_metric time);

/* The error of that time in one row, in nanoseconds. It is zero if the time was measured in full.
 */
kp_stat kp_gpu_error(const kp_profile *profile, kp_metric time, uint32_t row);

/* An error in percent of its estimate, rounded up, as "+-1.3%". */
kp_figure kp_error_share(double error, double estimate);

/* Whether any GPU time of the run is an estimate. */
bool kp_has_gpu_estimates(const kp_profile *profile);

#endif
