/* Estimates the total time of launches that were not measured from a random sample of their like.
 * Samples are gathered in stretches of a few, and each stretch speaks only for the launches in it,
 * so a kernel may change its pace during the run. Times are nanoseconds. All zeros is empty. */
#ifndef KP_GPU_ESTIMATE_H
#define KP_GPU_ESTIMATE_H

typedef struct {
  double count;
  double sum;
  double squares;
} kp_moments;

static inline void kp_moments_add(kp_moments *moments, double value) {
  moments->count++;
  moments->sum += value;
  moments->squares += value * value;
}

/* The variance of the values, or 0 if there are fewer than two. */
double kp_moments_variance(const kp_moments *moments);

typedef struct {
  kp_moments values;
  double weight;
  double squared_weights;
  double weighted_sum;
  double unmeasured;
} kp_stretch;

typedef struct {
  kp_stretch open;
  /* Of the stretches that have ended. */
  double total;
  double squared_error;
  /* What a stretch goes by until it has enough samples of its own. */
  double expected_mean;
  double expected_variance;
  double expected_count; /* of the values behind those two */
} kp_estimate;

/* Says what to expect from measurements that were no random sample. */
void kp_estimate_expect(kp_estimate *estimate, const kp_moments *measured);

/* Adds a sample. `weight` is how many launches it stands for, in any unit. */
void kp_estimate_sample(kp_estimate *estimate, double ns, double weight);

/* Counts launches that were not measured. */
static inline void kp_estimate_skip(kp_estimate *estimate, double launches) {
  estimate->open.unmeasured += launches;
}

/* Ends the stretch if it has enough samples. Call it when the two counts above are in step. */
void kp_estimate_end_stretch(kp_estimate *estimate);

/* The time of the launches that were not measured, and the bound that it is within 19 times out of
 * 20. */
double kp_estimate_total(const kp_estimate *estimate);
double kp_estimate_error(const kp_estimate *estimate);

#endif
