/* The only code that sees NVTX, whose headers load a profiler's injection library at the first
 * call. */
#include "libkpmpi/modules/nvtx/shim.h"

#include <nvtx3/nvToolsExt.h>

static void push(const char *label) { nvtxRangePushA(label); }
static void pop(void) { nvtxRangePop(); }
static void mark(const char *label) { nvtxMarkA(label); }
static uint64_t start(const char *label) { return nvtxRangeStartA(label); }
static void stop(uint64_t range) { nvtxRangeEnd(range); }

__attribute__((visibility("default"))) const kp_nvtx kpmpi_nvtx = {push, pop, mark, start, stop};
