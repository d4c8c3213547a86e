/* A library with a CUDA runtime of its own, for cuda_script. With -DREAL_RUNTIME that is NVIDIA's
 * static one. Otherwise it only reaches the driver in the same way, and runs on the mock. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#ifdef REAL_RUNTIME
#include <cuda_runtime_api.h>

int runtime_start(void) { return (int)cudaFree(NULL); }
int runtime_wait(void) { return (int)cudaDeviceSynchronize(); }
int runtime_end_capture(CUstream stream, CUgraph *graph) {
  return (int)cudaStreamEndCapture(stream, graph);
}
int runtime_begin_capture(CUstream stream, int mode) {
  return (int)cudaStreamBeginCapture(stream, (enum cudaStreamCaptureMode)mode);
}
#else
static int (*wait_for_device)(void);
static int (*begin_capture)(CUstream stream, int mode);
static int (*end_capture)(CUstream stream, CUgraph *graph);

int runtime_start(void) {
  int (*lookup)(const char *name, void *function, int version, uint64_t flags, void *found) =
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuGetProcAddress_v2");
  return lookup("cuGetProcAddress", &lookup, 12000, 0, NULL) ||
         lookup("cuCtxSynchronize", &wait_for_device, 2000, 0, NULL) ||
         lookup("cuStreamBeginCapture", &begin_capture, 10010, 0, NULL) ||
         lookup("cuStreamEndCapture", &end_capture, 10000, 0, NULL);
}

int runtime_wait(void) { return wait_for_device(); }
int runtime_end_capture(CUstream stream, CUgraph *graph) { return end_capture(stream, graph); }
int runtime_begin_capture(CUstream stream, int mode) { return begin_capture(stream, mode); }
#endif

/* The fence of a Kokkos that is linked into this library. */
void runtime_fence(uint32_t device) {
  (void)device;
  if (runtime_wait() != 0) {
    abort();
  }
}
