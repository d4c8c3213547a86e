/* The tables and metrics that need no description: those of the first release's files, which the
 * views know by name. A new metric does not belong here. Its module declares it, as
 * docs/adding-a-metric.md shows. formats/model/schema.c turns these lists into descriptions. */
#ifndef KP_BUILT_IN_H
#define KP_BUILT_IN_H

/* X(symbol, name, label, tag, further members). A table's number in files is its place here. Row 0
 * of the nodes is the root, whose time is wall time. A node's node is its parent, and a rank's the
 * place where it stopped. */
#define KP_BUILT_IN_TABLES(X)                                                                      \
  X(RUN, "run", NULL, NULL, )                                                                      \
  X(NODES, "nodes", "label", "kind", .has_node = true, .tag_is_kind = true)                        \
  X(RANKS, "ranks", "host", "rank", OUTLIVES_NODE)                                                 \
  X(ALLOCS, "allocs", "label", "space", OUTLIVES_NODE, .tag_is_text = true)                        \
  X(SECTIONS, "sections", "label", NULL, )                                                         \
  X(WARNINGS, "warnings", "text", "code", OUTLIVES_NODE, .tag_is_text = true)                      \
  X(META, "meta", "key", NULL, )                                                                   \
  X(MODULES, "modules", "file", "name", .tag_is_text = true)                                       \
  X(LABELS, "labels", "label", "kind", DERIVED, .tag_is_kind = true)                               \
  X(SPACES, "spaces", NULL, "space", DERIVED, .tag_is_text = true)                                 \
  X(NODE_SPACES, "node_spaces", NULL, "space", DERIVED, .has_node = true, .tag_is_text = true)     \
  X(ALLOC_LABELS, "alloc_labels", "label", "space", DERIVED, .tag_is_text = true)

/* X(symbol, table, id in files, name, unit, rule, further members), in the order of the report. */
#define KP_BUILT_IN_METRICS(X)                                                                     \
  X(RUN_PROGRAM, RUN, 2, "program", COUNT, TEXT, SHOW(ALWAYS))                                     \
  X(RUN_COMMAND, RUN, 3, "command", COUNT, TEXT, )                                                 \
  X(RUN_TOOL_VERSION, RUN, 5, "tool_version", COUNT, TEXT, )                                       \
  X(RUN_MPI_LIBRARY, RUN, 6, "mpi_library", COUNT, TEXT, )                                         \
  X(RUN_FLAGS, RUN, 0, "flags", COUNT, FLAGS, )                                                    \
  X(RUN_CALL_COST_PS, RUN, 7, "call_cost", PS, MAX, ) /* the tool's time per recorded call */      \
  X(RUN_CALL_INSIDE_PS, RUN, 8, "call_cost_inside", PS, MAX, ) /* the part inside the call */      \
  X(RUN_ALLOC_COST_PS, RUN, 9, "alloc_cost", PS, MAX, )        /* per allocation and free */       \
  X(RUN_TIMING, RUN, 1, "timing", COUNT, MAX, SHOW(APART))                                         \
  X(RUN_FILTER, RUN, 4, "filter", COUNT, TEXT, SHOW(APART))                                        \
  X(NODE_RANKS, NODES, 10, "ranks", COUNT, SUM, DERIVED, SHOW(ALWAYS))                             \
  X(NODE_CALLS, NODES, 0, "calls", COUNT, TOTAL, SHOW(ALWAYS))                                     \
  X(NODE_TIME, NODES, 1, "time", NS, TOTAL, SUBTREE, SHOW(ALWAYS | IMBALANCE))                     \
  X(NODE_SELF, NODES, 11, "self", NS, TOTAL, FROM(NODES, "time"), DETAIL, SHOW(ALWAYS))            \
  X(NODE_BYTES, NODES, 6, "bytes", BYTES, TOTAL, SHOW(WITH_BYTES))                                 \
  X(NODE_ALLOCS, NODES, 13, "allocs", COUNT, TOTAL, FROM(ALLOCS, "allocs"))                        \
  X(NODE_ALLOC_BYTES, NODES, 14, "alloc_bytes", BYTES, TOTAL, FROM(ALLOCS, "alloc_bytes"), DETAIL) \
  X(NODE_GPU, NODES, 12, "gpu", NS, TOTAL, SUBTREE, FROM(NODES, "gpu_self"),                       \
    SHOW(WITH_GPU | IMBALANCE))                                                                    \
  X(NODE_GPU_SELF, NODES, 8, "gpu_self", NS, TOTAL, DETAIL)                                        \
  X(NODE_GPU_LAUNCHES, NODES, 9, "gpu_launches", COUNT, TOTAL, DETAIL)                             \
  X(NODE_TOOL_OTHER, NODES, 15, "tool_other", NS, SUM, DETAIL) /* the tool's, beyond calls */      \
  X(NODE_FLAGS, NODES, 7, "flags", COUNT, FLAGS, )                                                 \
  X(NODE_CALL_MIN, NODES, 2, "call_min", NS, MIN, OF_CALLS, SHOW(APART))                           \
  X(NODE_CALL_MAX, NODES, 3, "call_max", NS, MAX, OF_CALLS, SHOW(APART))                           \
  X(NODE_CALL_SQUARES, NODES, 4, "call_squares", COUNT, SQUARES, OF_CALLS, SHOW(APART))            \
  X(NODE_SITE, NODES, 5, "site", COUNT, TEXT, SHOW(APART))                                         \
  X(RANK_STATE, RANKS, 0, "state", COUNT, MAX, SHOW(APART))                                        \
  X(RANK_STARTED, RANKS, 1, "started", NS, MAX, SHOW(APART)) /* since 1970 */                      \
  X(RANK_WALL, RANKS, 12, "wall", NS, MAX, DERIVED, SHOW(ALWAYS))                                  \
  X(RANK_KERNEL, RANKS, 13, "kernel", NS, MAX, DERIVED, SHOW(ALWAYS))                              \
  X(RANK_MPI, RANKS, 14, "mpi", NS, MAX, DERIVED, SHOW(ALWAYS))                                    \
  X(RANK_FENCE, RANKS, 15, "fence", NS, MAX, DERIVED, SHOW(ALWAYS))                                \
  X(RANK_RSS_PEAK, RANKS, 6, "rss_peak_bytes", BYTES, MAX, SHOW(ALWAYS))                           \
  X(RANK_RSS, RANKS, 7, "rss_bytes", BYTES, MAX, )                                                 \
  X(RANK_MEMORY_LIMIT, RANKS, 8, "memory_limit_bytes", BYTES, MAX, ) /* cgroup's or host's */      \
  X(RANK_TOOL_BYTES, RANKS, 9, "tool_bytes", BYTES, MAX, )                                         \
  X(RANK_VIEWS_PEAK, RANKS, 11, "views_peak_bytes", BYTES, MAX, DERIVED, SHOW(ALWAYS))             \
  X(RANK_HOST_VIEWS_PEAK, RANKS, 10, "host_views_peak_bytes", BYTES, MAX, DERIVED, SHOW(ALWAYS))   \
  X(RANK_PID, RANKS, 2, "pid", COUNT, MAX, )                                                       \
  X(RANK_CORES, RANKS, 3, "cores", COUNT, TEXT, ) /* the affinity mask, as "0-3,8" */              \
  X(RANK_HOST_CORES, RANKS, 4, "host_cores", COUNT, MAX, )                                         \
  X(RANK_THREADS, RANKS, 5, "threads", COUNT, MAX, )                                               \
  X(RANK_GPU_NAME, RANKS, 17, "gpu_name", COUNT, TEXT, )                                           \
  X(RANK_GPU_ID, RANKS, 18, "gpu_id", COUNT, TEXT, ) /* UUIDs of its devices, joined by "," */     \
  X(RANK_HOST_GPUS, RANKS, 19, "host_gpus", COUNT, MAX, )                                          \
  X(RANK_GPU, RANKS, 16, "gpu", NS, MAX, DERIVED, SHOW(WITH_GPU))                                  \
  X(RANK_GPU_BUSY, RANKS, 20, "gpu_busy", NS, MAX, SHOW(WITH_GPU)) /* overlaps count once */       \
  X(RANK_GPU_COPY_BYTES, RANKS, 21, "gpu_copy_bytes", BYTES, MAX, )                                \
  X(RANK_GPU_COPY_TIME, RANKS, 22, "gpu_copy", NS, MAX, )                                          \
  X(RANK_GPU_MEMORY_PEAK, RANKS, 23, "gpu_memory_peak_bytes", BYTES, MAX, )                        \
  X(RANK_GPU_MIGRATIONS, RANKS, 24, "gpu_migrations", COUNT, MAX, )                                \
  X(RANK_GPU_MIGRATED_BYTES, RANKS, 25, "gpu_migrated_bytes", BYTES, MAX, )                        \
  X(RANK_GPU_DROPPED, RANKS, 26, "gpu_dropped_records", COUNT, MAX, )                              \
  X(ALLOC_COUNT, ALLOCS, 0, "allocs", COUNT, TOTAL, SHOW(ALWAYS))                                  \
  X(ALLOC_BYTES, ALLOCS, 1, "alloc_bytes", BYTES, TOTAL, SHOW(ALWAYS))                             \
  X(ALLOC_REACHED, ALLOCS, 2, "peak_bytes", BYTES, PEAK, SHOW(ALWAYS)) /* of its space */          \
  X(ALLOC_LIVE_BYTES, ALLOCS, 6, "live_bytes", BYTES, TOTAL, )                                     \
  X(ALLOC_LIVE_COUNT, ALLOCS, 7, "live_count", COUNT, TOTAL, )                                     \
  X(ALLOC_AT_PEAK_BYTES, ALLOCS, 3, "at_peak_bytes", BYTES, AT_PEAK, SHOW(APART))                  \
  X(ALLOC_AT_PEAK_COUNT, ALLOCS, 4, "at_peak_count", COUNT, AT_PEAK, SHOW(APART))                  \
  X(ALLOC_SITE, ALLOCS, 5, "site", COUNT, TEXT, SHOW(APART))                                       \
  X(SECTION_CALLS, SECTIONS, 0, "calls", COUNT, TOTAL, SHOW(ALWAYS))                               \
  X(SECTION_TIME, SECTIONS, 1, "time", NS, TOTAL, SHOW(ALWAYS | IMBALANCE))                        \
  X(WARNING_COUNT, WARNINGS, 0, "count", COUNT, TOTAL, )                                           \
  X(WARNING_RANKS, WARNINGS, 1, "ranks", COUNT, SUM, DERIVED)                                      \
  X(META_VALUE, META, 0, "value", COUNT, TEXT, )                                                   \
  X(MODULE_BUILD_ID, MODULES, 0, "build_id", COUNT, TEXT, )                                        \
  X(LABEL_CALLS, LABELS, 0, "calls", COUNT, TOTAL, FROM(NODES, "calls"), SHOW(ALWAYS))             \
  X(LABEL_TIME, LABELS, 1, "time", NS, TOTAL, SUBTREE, FROM(NODES, "time"),                        \
    SHOW(ALWAYS | IMBALANCE))                                                                      \
  X(LABEL_SELF, LABELS, 2, "self", NS, TOTAL, FROM(NODES, "self"), DETAIL, SHOW(ALWAYS))           \
  X(LABEL_BYTES, LABELS, 3, "bytes", BYTES, TOTAL, FROM(NODES, "bytes"), SHOW(WITH_BYTES))         \
  X(LABEL_GPU, LABELS, 4, "gpu", NS, TOTAL, SUBTREE, FROM(NODES, "gpu"),                           \
    SHOW(WITH_GPU | IMBALANCE))                                                                    \
  X(LABEL_GPU_SELF, LABELS, 5, "gpu_self", NS, TOTAL, FROM(NODES, "gpu_self"), DETAIL)             \
  X(SPACE_PEAK, SPACES, 0, "peak_bytes", BYTES, TOTAL, FROM(ALLOCS, "at_peak_bytes"),              \
    SHOW(ALWAYS))                                                                                  \
  X(SPACE_ALLOCS, SPACES, 1, "allocs", COUNT, TOTAL, FROM(ALLOCS, "allocs"), SHOW(ALWAYS))         \
  X(SPACE_ALLOC_BYTES, SPACES, 2, "alloc_bytes", BYTES, TOTAL, FROM(ALLOCS, "alloc_bytes"),        \
    SHOW(ALWAYS))                                                                                  \
  X(SPACE_LIVE_BYTES, SPACES, 3, "live_bytes", BYTES, TOTAL, FROM(ALLOCS, "live_bytes"),           \
    SHOW(ALWAYS))                                                                                  \
  X(NODE_SPACE_PEAK, NODE_SPACES, 0, "peak_bytes", BYTES, PEAK, SUBTREE, DERIVED)                  \
  X(ALLOC_LABEL_COUNT, ALLOC_LABELS, 0, "allocs", COUNT, TOTAL, FROM(ALLOCS, "allocs"),            \
    SHOW(ALWAYS))                                                                                  \
  X(ALLOC_LABEL_BYTES, ALLOC_LABELS, 1, "alloc_bytes", BYTES, TOTAL, FROM(ALLOCS, "alloc_bytes"),  \
    SHOW(ALWAYS))                                                                                  \
  X(ALLOC_LABEL_LIVE_BYTES, ALLOC_LABELS, 2, "live_bytes", BYTES, TOTAL, FROM(ALLOCS, "live_bytes"))

#endif
