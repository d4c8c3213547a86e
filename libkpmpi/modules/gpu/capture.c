#include "libkpmpi/modules/gpu/capture.h"

#include <string.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/loads.h"
#include "libkpmpi/modules/gpu/any_call.h"
#include "libkpmpi/rebind/imports.h"
#include "libkpmpi/rebind/stand_in.h"
#include "libkpmpi/record/recorder.h"

/* The CUDA runtime, the CUDA driver and HIP agree on these numbers. */
enum { SUCCESS = 0, INVALIDATED = 901, UNJOINED = 904, BLOCKING_STREAM_IS_CAPTURING = 906 };
#define LEGACY_STREAM ((void *)1)

#define BEGIN_CALLS(X)                                                                             \
  X(cudaStreamBeginCapture)                                                                        \
  X(cudaStreamBeginCapture_ptsz)                                                                   \
  X(cudaStreamBeginCaptureToGraph)                                                                 \
  X(cudaStreamBeginCaptureToGraph_ptsz)                                                            \
  X(cuStreamBeginCapture_v2)                                                                       \
  X(cuStreamBeginCapture_v2_ptsz)                                                                  \
  X(cuStreamBeginCaptureToGraph)                                                                   \
  X(cuStreamBeginCaptureToGraph_ptsz)                                                              \
  X(hipStreamBeginCapture)                                                                         \
  X(hipStreamBeginCapture_spt)                                                                     \
  X(hipStreamBeginCaptureToGraph)

#define END_CALLS(X)                                                                               \
  X(cudaStreamEndCapture)                                                                          \
  X(cudaStreamEndCapture_ptsz)                                                                     \
  X(cuStreamEndCapture)                                                                            \
  X(cuStreamEndCapture_ptsz)                                                                       \
  X(hipStreamEndCapture)                                                                           \
  X(hipStreamEndCapture_spt)

/* Each side counts itself in before it looks at the other, so one always sees the other. */
static atomic_int captures;
static atomic_int fences;

static int (*_Atomic stream_is_capturing)(void *stream, int *status);

static void count_capture(void) {
  captures++;
  while (fences > 0) {
    kp_nap(20000);
  }
}

/* A capture may have begun where no stand-in saw it, so the count stops at zero. */
static void uncount_capture(void) {
  int count = captures;
  while (count > 0 && !atomic_compare_exchange_weak(&captures, &count, count - 1)) {
  }
}

#define DEFINE_BEGIN(name)                                                                         \
  static void *_Atomic real_##name;                                                                \
  static int watched_##name(KP_GPU_CALL_PARAMETERS) {                                              \
    count_capture();                                                                               \
    int status = KP_GPU_CALL(real_##name);                                                         \
    if (status != SUCCESS) {                                                                       \
      uncount_capture();                                                                           \
    }                                                                                              \
    return status;                                                                                 \
  }
BEGIN_CALLS(DEFINE_BEGIN)

/* Any other failure, such as an end on the wrong thread, leaves the capture open. */
#define DEFINE_END(name)                                                                           \
  static void *_Atomic real_##name;                                                                \
  static int watched_##name(KP_GPU_CALL_PARAMETERS) {                                              \
    int status = KP_GPU_CALL(real_##name);                                                         \
    if (status == SUCCESS || status == INVALIDATED || status == UNJOINED) {                        \
      uncount_capture();                                                                           \
    }                                                                                              \
    return status;                                                                                 \
  }
END_CALLS(DEFINE_END)

#define WRAPPER(name) {#name, (void (*)(void))watched_##name, &real_##name},
static const kp_wrapper wrappers[] = {BEGIN_CALLS(WRAPPER) END_CALLS(WRAPPER){0}};

typedef struct {
  const void *kokkos_code;
  bool kokkos_calls_shared_cuda;
} survey;

static bool waits_for_cuda_device(const char *name, const void *unused) {
  (void)unused;
  return strcmp(name, "cudaDeviceSynchronize") == 0 || strcmp(name, "cuCtxSynchronize") == 0;
}

static void examine(const kp_object *object, void *context) {
  survey *found = context;
  if (kp_object_holds(object, found->kokkos_code)) {
    found->kokkos_calls_shared_cuda = kp_object_imports(object, waits_for_cuda_device, NULL);
  }
  if (!stream_is_capturing) {
    stream_is_capturing = kp_object_function(object, "cuStreamIsCapturing");
  }
}

static void watch(const void *kokkos_code) {
  bool has_cuda = kp_is_loaded("libcuda");
  bool has_hip = kp_is_loaded("libamdhip64");
  if (!has_cuda && !has_hip) {
    return;
  }
  survey found = {.kokkos_code = kokkos_code};
  kp_each_object(0, examine, &found);
  kp_stand_in(wrappers, NULL);
  /* A CUDA runtime that is linked statically reaches the driver through pointers of its own. */
  if (has_cuda && !(KP_CAN_REBIND && found.kokkos_calls_shared_cuda)) {
    kp_fence_withhold(KP_BACKEND_CUDA);
  }
  if (has_hip && !KP_CAN_REBIND) {
    kp_fence_withhold(KP_BACKEND_HIP);
  }
}

/* The driver tells of a capture on a blocking stream, whoever began it. HIP is not asked, because
 * its answer would become the program's next hipGetLastError. */
static bool driver_reports_capture(void) {
  int status = 0;
  return stream_is_capturing &&
         stream_is_capturing(LEGACY_STREAM, &status) == BLOCKING_STREAM_IS_CAPTURING;
}

static bool fence_unless_capturing(void (*fence)(uint32_t device)) {
  fences++;
  bool is_safe = captures == 0 && !driver_reports_capture();
  if (is_safe) {
    fence(0);
  }
  fences--;
  return is_safe;
}

const kp_fence_guard kp_capture_guard = {.watch = watch, .fence = fence_unless_capturing};
