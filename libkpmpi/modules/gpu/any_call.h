/* Lets a stand-in pass on a call of a GPU library without that library's headers. The calls in
 * question take at most six pointers or integers and return a status. On the processors that have
 * stand-ins, all six travel in registers, so a call that takes fewer ignores the rest. */
#ifndef KP_GPU_ANY_CALL_H
#define KP_GPU_ANY_CALL_H

#define KP_GPU_CALL_PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f

typedef int kp_gpu_call(KP_GPU_CALL_PARAMETERS);

/* Calls `function` with the parameters of the stand-in. */
#define KP_GPU_CALL(function) ((kp_gpu_call *)(function))(a, b, c, d, e, f)

#endif
