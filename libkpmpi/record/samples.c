#include "libkpmpi/record/samples.h"

void (*kp_sample_observer)(const kp_sample *sample);
_Atomic uint32_t kp_latest_sample_stack;
_Atomic uint64_t kp_latest_sample_ticks;
