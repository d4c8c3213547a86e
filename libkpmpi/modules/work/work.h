/* The work that the program declares for its kernels and regions, for `kpreport roofline`. */
#ifndef KP_WORK_H
#define KP_WORK_H

/* Adds to the kernel or region that the calling thread is in. Any thread may call it. */
void kp_work_add(double bytes, double flops);

#endif
