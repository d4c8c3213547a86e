#include "kpreport/read/report/fields.h"

#include <stddef.h>

enum {
  SECONDS = KP_FIELD_SECONDS,
  ALWAYS = KP_FIELD_ALWAYS,
  GPU_SECONDS = KP_FIELD_SECONDS | KP_FIELD_WITH_GPU,
};

const kp_field kp_run_fields[] = {
    {"program", KP_RUN_PROGRAM, ALWAYS, NULL},
    {"command", KP_RUN_COMMAND, 0, NULL},
    {"tool_version", KP_RUN_TOOL_VERSION, 0, NULL},
    {"mpi_library", KP_RUN_MPI_LIBRARY, 0, NULL},
    {"flags", KP_RUN_FLAGS, 0, NULL},
    {"call_cost_s", KP_RUN_CALL_COST_PS, KP_FIELD_PICO, NULL},
    {"call_cost_inside_s", KP_RUN_CALL_INSIDE_PS, KP_FIELD_PICO, NULL},
    {"alloc_cost_s", KP_RUN_ALLOC_COST_PS, KP_FIELD_PICO, NULL},
    {0},
};

const kp_field kp_root_fields[] = {
    {"wall_s", KP_NODE_TIME, SECONDS | ALWAYS, NULL},
    {"self_s", KP_NODE_SELF, SECONDS | ALWAYS, NULL},
    {"gpu_s", KP_NODE_GPU, GPU_SECONDS, NULL},
    {"allocs", KP_NODE_ALLOCS, 0, NULL},
    {"alloc_bytes", KP_NODE_ALLOC_BYTES, 0, NULL},
    {"tool_other_s", KP_NODE_TOOL_OTHER, SECONDS, NULL},
    {0},
};

const kp_field kp_rank_fields[] = {
    {"wall_s", KP_RANK_WALL, SECONDS | ALWAYS, NULL},
    {"kernel_s", KP_RANK_KERNEL, SECONDS | ALWAYS, NULL},
    {"mpi_s", KP_RANK_MPI, SECONDS | ALWAYS, NULL},
    {"fence_s", KP_RANK_FENCE, SECONDS | ALWAYS, NULL},
    {"rss_peak_bytes", KP_RANK_RSS_PEAK, ALWAYS, NULL},
    {"rss_bytes", KP_RANK_RSS, 0, NULL},
    {"memory_limit_bytes", KP_RANK_MEMORY_LIMIT, 0, NULL},
    {"tool_bytes", KP_RANK_TOOL_BYTES, 0, NULL},
    {"views_peak_bytes", KP_RANK_VIEWS_PEAK, ALWAYS, NULL},
    {"host_views_peak_bytes", KP_RANK_HOST_VIEWS_PEAK, ALWAYS, NULL},
    {"pid", KP_RANK_PID, 0, NULL},
    {"cores", KP_RANK_CORES, 0, NULL},
    {"host_cores", KP_RANK_HOST_CORES, 0, NULL},
    {"threads", KP_RANK_THREADS, 0, NULL},
    {"gpu_name", KP_RANK_GPU_NAME, 0, NULL},
    {"gpu_id", KP_RANK_GPU_ID, 0, NULL},
    {"host_gpus", KP_RANK_HOST_GPUS, 0, NULL},
    {"gpu_s", KP_RANK_GPU, GPU_SECONDS, NULL},
    {"gpu_busy_s", KP_RANK_GPU_BUSY, GPU_SECONDS, NULL},
    {"gpu_copy_bytes", KP_RANK_GPU_COPY_BYTES, 0, NULL},
    {"gpu_copy_s", KP_RANK_GPU_COPY_TIME, SECONDS, NULL},
    {"gpu_memory_peak_bytes", KP_RANK_GPU_MEMORY_PEAK, 0, NULL},
    {"gpu_migrations", KP_RANK_GPU_MIGRATIONS, 0, NULL},
    {"gpu_migrated_bytes", KP_RANK_GPU_MIGRATED_BYTES, 0, NULL},
    {"gpu_dropped_records", KP_RANK_GPU_DROPPED, 0, NULL},
    {0},
};

const kp_field kp_node_fields[] = {
    {"ranks", KP_NODE_RANKS, ALWAYS, NULL},
    {"calls", KP_NODE_CALLS, ALWAYS, NULL},
    {"time_s", KP_NODE_TIME, SECONDS | ALWAYS, "imbalance_pct"},
    {"self_s", KP_NODE_SELF, SECONDS | ALWAYS, NULL},
    {"bytes", KP_NODE_BYTES, KP_FIELD_WITH_BYTES, NULL},
    {"allocs", KP_NODE_ALLOCS, 0, NULL},
    {"alloc_bytes", KP_NODE_ALLOC_BYTES, 0, NULL},
    {"gpu_s", KP_NODE_GPU, GPU_SECONDS, "gpu_imbalance_pct"},
    {"gpu_self_s", KP_NODE_GPU_SELF, SECONDS, NULL},
    {"gpu_launches", KP_NODE_GPU_LAUNCHES, 0, NULL},
    {"tool_other_s", KP_NODE_TOOL_OTHER, SECONDS, NULL},
    {"flags", KP_NODE_FLAGS, 0, NULL},
    {0},
};

const kp_field kp_kernel_fields[] = {
    {"calls", KP_LABEL_CALLS, ALWAYS, NULL},
    {"time_s", KP_LABEL_TIME, SECONDS | ALWAYS, "imbalance_pct"},
    {"self_s", KP_LABEL_SELF, SECONDS | ALWAYS, NULL},
    {"bytes", KP_LABEL_BYTES, KP_FIELD_WITH_BYTES, NULL},
    {"gpu_s", KP_LABEL_GPU, GPU_SECONDS, "gpu_imbalance_pct"},
    {"gpu_self_s", KP_LABEL_GPU_SELF, SECONDS, NULL},
    {0},
};

const kp_field kp_section_fields[] = {
    {"calls", KP_SECTION_CALLS, ALWAYS, NULL},
    {"time_s", KP_SECTION_TIME, SECONDS | ALWAYS, "imbalance_pct"},
    {0},
};

const kp_field kp_space_fields[] = {
    {"peak_bytes", KP_SPACE_PEAK, ALWAYS, NULL},
    {"allocs", KP_SPACE_ALLOCS, ALWAYS, NULL},
    {"alloc_bytes", KP_SPACE_ALLOC_BYTES, ALWAYS, NULL},
    {"live_bytes", KP_SPACE_LIVE_BYTES, ALWAYS, NULL},
    {0},
};

const kp_field kp_allocation_fields[] = {
    {"allocs", KP_ALLOC_COUNT, ALWAYS, NULL},       {"alloc_bytes", KP_ALLOC_BYTES, ALWAYS, NULL},
    {"peak_bytes", KP_ALLOC_REACHED, ALWAYS, NULL}, {"live_bytes", KP_ALLOC_LIVE_BYTES, 0, NULL},
    {"live_count", KP_ALLOC_LIVE_COUNT, 0, NULL},   {0},
};

const kp_field kp_view_fields[] = {
    {"allocs", KP_ALLOC_LABEL_COUNT, ALWAYS, NULL},
    {"alloc_bytes", KP_ALLOC_LABEL_BYTES, ALWAYS, NULL},
    {"live_bytes", KP_ALLOC_LABEL_LIVE_BYTES, 0, NULL},
    {0},
};

const kp_field kp_warning_fields[] = {
    {"count", KP_WARNING_COUNT, 0, NULL},
    {"ranks", KP_WARNING_RANKS, 0, NULL},
    {0},
};

const char *const *kp_flag_names(kp_metric metric) {
  static const char *const run[] = {"damaged",   "before-exit", "mpi-timed", "mpi-not-timed",
                                    "gpu-timed", "timeline",    NULL};
  static const char *const node[] = {"unnamed", "launch-only", "async", "mpi-setup", NULL};
  return metric == KP_RUN_FLAGS ? run : node;
}
