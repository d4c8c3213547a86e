#include "kpreport/read/report/fields.h"

const kp_root_field kp_root_fields[] = {{"wall_s", KP_NODE_TIME},
                                        {"self_s", KP_NODE_SELF},
                                        {"gpu_s", KP_NODE_GPU},
                                        {"allocs", KP_NODE_ALLOCS},
                                        {"alloc_bytes", KP_NODE_ALLOC_BYTES},
                                        {"tool_other_s", KP_NODE_TOOL_OTHER},
                                        {0}};

const char *const kp_unit_names[] = {"count", "nanoseconds", "picoseconds", "bytes", NULL};
const char *const kp_rule_names[] = {"total", "peak", "sum", "max", "min", "text", NULL};
const char *const kp_scope_names[] = {"own", "subtree", "call", NULL};

const char *kp_metric_symbol(kp_metric metric) {
#define SYMBOL(symbol, ...) #symbol,
  static const char *const symbols[KP_METRIC_COUNT] = {"", KP_BUILT_IN_METRICS(SYMBOL)};
  return symbols[metric];
}

const char *const *kp_flag_names(kp_metric metric) {
  static const char *const run[] = {"damaged",   "before-exit", "mpi-timed",  "mpi-not-timed",
                                    "gpu-timed", "timeline",    "some-ranks", NULL};
  static const char *const node[] = {"unnamed", "launch-only", "async", "mpi-setup", NULL};
  return metric == KP_RUN_FLAGS ? run : node;
}
