#include "libkpmpi/modules/gpu/estimate.h"

#include <math.h>

enum { SAMPLES_IN_A_STRETCH = 12 };

double kp_moments_variance(const kp_moments *moments) {
  if (moments->count < 2) {
    return 0;
  }
  double deviations = moments->squares - moments->sum * moments->sum / moments->count;
  return fmax(deviations, 0) / (moments->count - 1);
}

void kp_estimate_expect(kp_estimate *estimate, const kp_moments *measured) {
  estimate->expected_mean = measured->sum / measured->count;
  estimate->expected_variance = kp_moments_variance(measured);
  estimate->expected_count = measured->count;
}

void kp_estimate_sample(kp_estimate *estimate, double ns, double weight) {
  kp_stretch *stretch = &estimate->open;
  kp_moments_add(&stretch->values, ns);
  stretch->weight += weight;
  stretch->squared_weights += weight * weight;
  stretch->weighted_sum += weight * ns;
}

static double mean_of_stretch(const kp_estimate *estimate) {
  const kp_stretch *stretch = &estimate->open;
  return stretch->weight > 0 ? stretch->weighted_sum / stretch->weight : estimate->expected_mean;
}

/* Student's t for a bound of 95%, to within a twentieth. */
static double deviations_to_allow(double samples) {
  double freedom = samples - 1;
  return freedom < 2 ? 12.7 : 1.96 + 2.2 / freedom + 5 / (freedom * freedom);
}

static double squared_error_of_stretch(const kp_estimate *estimate) {
  const kp_stretch *stretch = &estimate->open;
  double samples = stretch->values.count;
  double variance = kp_moments_variance(&stretch->values);
  if (samples < SAMPLES_IN_A_STRETCH) {
    /* So few can look steadier than the kernel is. */
    variance = fmax(variance, estimate->expected_variance);
    samples += estimate->expected_count;
  }
  double noise_in_mean =
      stretch->weight > 0 ? stretch->squared_weights / (stretch->weight * stretch->weight) : 1;
  double deviations = deviations_to_allow(samples);
  return deviations * deviations * variance * stretch->unmeasured *
         (stretch->unmeasured * noise_in_mean + 1);
}

void kp_estimate_end_stretch(kp_estimate *estimate) {
  if (estimate->open.values.count < SAMPLES_IN_A_STRETCH) {
    return;
  }
  estimate->total = kp_estimate_total(estimate);
  estimate->squared_error += squared_error_of_stretch(estimate);
  kp_estimate_expect(estimate, &estimate->open.values);
  estimate->open = (kp_stretch){0};
}

double kp_estimate_total(const kp_estimate *estimate) {
  return estimate->total + estimate->open.unmeasured * mean_of_stretch(estimate);
}

double kp_estimate_error(const kp_estimate *estimate) {
  return sqrt(estimate->squared_error + squared_error_of_stretch(estimate));
}
