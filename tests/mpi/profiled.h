/* The tool in KOKKOS_TOOLS_LIBS, for the test programs of this folder. */
#ifndef KP_TEST_PROFILED_H
#define KP_TEST_PROFILED_H

#include "tests/support/tool.h"

static kp_kokkos_hooks tool;

/* Kokkos declares metadata as it starts, which is the tool's first hook. */
static inline void begin_profile(void) {
  load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  start_tool(&tool, NULL);
  HOOK(tool, declare_metadata, "program", "test");
}

static inline void end_profile(void) { HOOK(tool, finalize_library, ); }
static inline void push(const char *label) { HOOK(tool, push_profile_region, label); }
static inline void pop(void) { HOOK(tool, pop_profile_region, ); }

#endif
