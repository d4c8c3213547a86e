/* The loops by which a core's limits are measured, in the widest vectors that it has. */
#ifndef KP_HOST_LOOPS_H
#define KP_HOST_LOOPS_H

#include <stddef.h>

typedef struct {
  /* a[i] = b[i] + 3 * c[i]. The arrays are aligned to 64 bytes, and `count` is a multiple of 8. */
  void (*triad)(double *a, const double *b, const double *c, size_t count);
  /* Each does multiply-adds in registers, and returns how many operations those were. */
  double (*double_arithmetic)(size_t rounds);
  double (*single_arithmetic)(size_t rounds);
} kp_host_loops;

kp_host_loops kp_widest_host_loops(void);

#endif
