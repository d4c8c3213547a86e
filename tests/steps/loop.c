/* A main loop without regions, whose kernels spin for known times.
 *
 * Usage: steps_loop STEPS STEP_NS [EXTRA_KERNELS]
 *
 * An ordinary first step takes STEP_NS. "forces" grows by a fifth of that over the run, and
 * "advance" by half of it after 60% of the steps. The inner loop of "spmv", "dot" and "axpy" has 2
 * to 6 iterations. Every 100th step calls "gather fields" for three times STEP_NS. EXTRA_KERNELS
 * more kernels in each step take no time. */
#include <stdbool.h>
#include <time.h>

#include "tests/support/tool.h"

static kp_kokkos_hooks tool;
static double deadline;

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Each ends at a fixed distance from the last, so that the hooks' cost is part of its time. */
static void kernel(const char *label, double ns) {
  uint64_t id = 0;
  HOOK(tool, begin_parallel_for, label, 0, &id);
  deadline += ns;
  while (now_ns() < deadline) {
  }
  HOOK(tool, end_parallel_for, id);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    return 2;
  }
  long steps = strtol(argv[1], NULL, 10);
  double step_ns = strtod(argv[2], NULL);
  long extra_kernels = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
  load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  start_tool(&tool, NULL);
  kernel("initial state", 0);
  uint64_t seed = 1;
  for (long step = 0; step < steps; step++) {
    deadline = now_ns();
    kernel("forces", step_ns * (0.3 + 0.2 * (double)step / (double)steps));
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    for (uint64_t left = 2 + (seed >> 33) % 5; left > 0; left--) {
      kernel("spmv", 0.075 * step_ns);
      kernel("dot", 0.025 * step_ns);
      kernel("axpy", 0.025 * step_ns);
    }
    kernel("advance", step_ns * (step < steps * 6 / 10 ? 0.2 : 0.7));
    for (long i = 0; i < extra_kernels; i++) {
      char label[32];
      snprintf(label, sizeof label, "extra %c%c%c", (char)('a' + i / 676 % 26),
               (char)('a' + i / 26 % 26), (char)('a' + i % 26));
      kernel(label, 0);
    }
    if (step % 100 == 99) {
      kernel("gather fields", 3 * step_ns);
    }
  }
  if (tool.finalize_library) {
    tool.finalize_library();
  }
  return 0;
}
