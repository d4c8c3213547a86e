/* Estimates device time where there is no device timer, by waiting for a sample of the launches:
 * the first few of each path, and then random ones within a budget of the wall time. */
#ifndef KP_GPU_SAMPLED_FENCES_H
#define KP_GPU_SAMPLED_FENCES_H

/* Offers this to the recorder. Call it in the module's `start`, after kp_device_time_declare. */
void kp_sampled_fences_start(void);

#endif
