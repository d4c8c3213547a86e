#include "libkpmpi/modules/gpu/cupti_claims.h"

#include <stddef.h>

#include "libkpmpi/modules/gpu/any_call.h"
#include "libkpmpi/rebind/stand_in.h"

/* The calls with which a client can begin, in each of CUPTI's interfaces. cuptiGetTimestamp is one,
 * since CUPTI has another clock while kpmpi uses it. */
#define CLAIMS(X)                                                                                  \
  X(cuptiSubscribe)                                                                                \
  X(cuptiSubscribe_v2)                                                                             \
  X(cuptiFinalize)                                                                                 \
  X(cuptiGetTimestamp)                                                                             \
  X(cuptiSetThreadIdType)                                                                          \
  X(cuptiActivityRegisterCallbacks)                                                                \
  X(cuptiActivityRegisterTimestampCallback)                                                        \
  X(cuptiActivitySetAttribute)                                                                     \
  X(cuptiActivityFlushPeriod)                                                                      \
  X(cuptiActivityEnable)                                                                           \
  X(cuptiActivityEnableAndDump)                                                                    \
  X(cuptiActivityEnableContext)                                                                    \
  X(cuptiActivityEnableDriverApi)                                                                  \
  X(cuptiActivityEnableRuntimeApi)                                                                 \
  X(cuptiActivityEnableHWTrace)                                                                    \
  X(cuptiActivityEnableLatencyTimestamps)                                                          \
  X(cuptiActivityEnableDeviceGraph)                                                                \
  X(cuptiActivityDisable)                                                                          \
  X(cuptiActivityConfigureUnifiedMemoryCounter)                                                    \
  X(cuptiActivityConfigurePCSampling)                                                              \
  X(cuptiProfilerInitialize)                                                                       \
  X(cuptiPCSamplingEnable)                                                                         \
  X(cuptiSetEventCollectionMode)                                                                   \
  X(cuptiEnableKernelReplayMode)                                                                   \
  X(cuptiEventGroupCreate)                                                                         \
  X(cuptiEventGroupSetsCreate)                                                                     \
  X(cuptiMetricCreateEventGroupSets)

static void (*_Atomic give_up_cupti)(void);

#define DEFINE(name)                                                                               \
  static void *_Atomic real_##name;                                                                \
  static int watched_##name(KP_GPU_CALL_PARAMETERS) {                                              \
    give_up_cupti();                                                                               \
    return KP_GPU_CALL(real_##name);                                                               \
  }
CLAIMS(DEFINE)

void kp_cupti_watch_claims(void (*give_up)(void)) {
#define WRAPPER(name) {#name, (void (*)(void))watched_##name, &real_##name},
  static const kp_wrapper wrappers[] = {CLAIMS(WRAPPER){0}};
  give_up_cupti = give_up;
  kp_stand_in(wrappers, NULL);
}
