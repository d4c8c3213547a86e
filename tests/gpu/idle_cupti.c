/* A Kokkos tool that switches CUPTI's tracing on and off once, and measures nothing. The benchmark
 * sets kpmpi beside it, since no tool that traces with CUPTI can cost less. */
#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma GCC visibility push(default)

void kokkosp_init_library(void) {
  if (cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS ||
      cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS) {
    abort();
  }
}

/* The first setting asks Kokkos for fences. */
void kokkosp_request_tool_settings(uint32_t count, bool *settings) {
  (void)count;
  settings[0] = false;
}
