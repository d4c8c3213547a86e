/* The most that a host or a GPU can do in a second. */
#ifndef KP_CEILING_H
#define KP_CEILING_H

/* A figure that is not known is 0. */
typedef struct {
  double bytes; /* to and from its main memory */
  double double_flops;
  double single_flops;
} kp_ceiling;

/* The metrics of the table of ranks that hold those of a rank's GPU. */
#define KP_GPU_CEILING_BYTES "gpu_bytes_per_second"
#define KP_GPU_CEILING_DOUBLE "gpu_double_flops_per_second"
#define KP_GPU_CEILING_SINGLE "gpu_single_flops_per_second"

/* Works out a CUDA device's ceiling from its clocks and widths. Tensor cores are left out.
 * `get_attribute` is the driver's cuDeviceGetAttribute. */
kp_ceiling kp_cuda_ceiling(int (*get_attribute)(int *value, int attribute, int device), int device);

#endif
