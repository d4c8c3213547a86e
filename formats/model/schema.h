/* What a profile holds: its tables, their metrics, and how each metric combines. The codec and the
 * merge are driven by these lists, so a new metric is one more row here. Numbers that reach a file
 * (tables, metric ids, kinds, states, flags) are never changed or reused: see docs/kpt-format.md.
 */
#ifndef KP_SCHEMA_H
#define KP_SCHEMA_H

#include <stdbool.h>
#include <stdint.h>

#define KP_NONE UINT32_MAX
#define KP_ROOT 0U
#define KP_OTHER_LABEL "[other]"
#define KP_OTHER_THREADS_LABEL "[other threads]"

enum {
  KP_MAX_DEPTH = 512,
  KP_MAX_LABEL = 64 << 10,
  /* Past these two, new rows are named [other]. */
  KP_MAX_NAMED_ROWS = 250000,
  KP_MAX_LABEL_BYTES = 64 << 20,
  /* Past these, which leave room for [other] rows and escapes, a profile is refused. */
  KP_MAX_ROWS = 1 << 20,
  KP_MAX_STRINGS = 1 << 22,
  KP_MAX_STRING = 4 * KP_MAX_LABEL,
  KP_MAX_STRING_BYTES = 160 << 20,
  KP_MAX_RANKS = 1 << 24,
};

typedef enum {
  KP_KIND_ROOT,
  KP_KIND_REGION,
  KP_KIND_FOR,
  KP_KIND_REDUCE,
  KP_KIND_SCAN,
  KP_KIND_SINGLE,
  KP_KIND_COPY,
  KP_KIND_FENCE,
  KP_KIND_MPI,
  KP_KIND_MARK,
  KP_KIND_DEVICE,
  KP_KIND_COUNT
} kp_kind;

/* Ordered so that the largest over the ranks describes the run. */
typedef enum {
  KP_TIMING_UNKNOWN,
  KP_TIMING_HOST,
  KP_TIMING_DEVICE,
  KP_TIMING_FENCED,
  KP_TIMING_LAUNCH_ONLY,
  KP_TIMING_COUNT
} kp_timing;

/* Why a rank's profile was taken. All but the first make the run incomplete. */
typedef enum {
  KP_STATE_COMPLETE,
  KP_STATE_CHECKPOINT,
  KP_STATE_EXIT,
  KP_STATE_SIGSEGV,
  KP_STATE_SIGBUS,
  KP_STATE_SIGFPE,
  KP_STATE_SIGILL,
  KP_STATE_SIGABRT,
  KP_STATE_SIGTERM,
  KP_STATE_SIGINT,
  KP_STATE_SIGXCPU,
  KP_STATE_DAMAGED,
  KP_STATE_SIGHUP,
  KP_STATE_SIGQUIT,
  KP_STATE_SIGUSR1,
  KP_STATE_SIGUSR2,
  KP_STATE_SIGALRM,
  KP_STATE_SIGPIPE,
  KP_STATE_SIGTRAP,
  KP_STATE_SIGSYS,
  KP_STATE_SIGXFSZ,
  KP_STATE_SIGVTALRM,
  KP_STATE_SIGPROF,
  KP_STATE_SIGIO,
  KP_STATE_SIGPWR,
  KP_STATE_SIGSTKFLT,
  KP_STATE_SIGRT,           /* any real-time signal */
  KP_STATE_FINALIZED_EARLY, /* the program went on after the tool was finalized */
  KP_STATE_COUNT
} kp_state;

/* KP_NODE_FLAGS */
enum {
  KP_NODE_UNNAMED = 1,     /* the label was a mangled type name */
  KP_NODE_LAUNCH_ONLY = 2, /* an asynchronous kernel whose time is that of its launch */
  KP_NODE_ASYNC = 4,       /* a kernel of an asynchronous back end */
  KP_NODE_MPI_SETUP = 8,   /* its self time holds MPI_Init or MPI_Finalize */
};

/* KP_RUN_FLAGS */
enum {
  KP_RUN_DAMAGED = 1,       /* part of a file was lost */
  KP_RUN_BEFORE_EXIT = 2,   /* taken before Kokkos ended: what is live is not known to be leaked */
  KP_RUN_MPI_TIMED = 4,     /* some rank timed its MPI calls */
  KP_RUN_MPI_NOT_TIMED = 8, /* some rank had MPI but did not time its calls */
  KP_RUN_GPU_TIMED = 16,    /* some rank had a device timer */
  KP_RUN_TIMELINE = 32,     /* some rank recorded a timeline */
};

/* A row's key is (node, label, tag). Where a table has no use for one of them it is 0. */
typedef enum {
  KP_TABLE_RUN,          /* one row */
  KP_TABLE_NODES,        /* parent, label, kind; row 0 is the root, whose time is wall time */
  KP_TABLE_RANKS,        /* the node where it stopped, host, rank */
  KP_TABLE_ALLOCS,       /* node, View label, space */
  KP_TABLE_SECTIONS,     /* -, label, - */
  KP_TABLE_WARNINGS,     /* node, message, code */
  KP_TABLE_META,         /* -, key, - */
  KP_TABLE_MODULES,      /* -, path, the name that sites use for it */
  KP_TABLE_LABELS,       /* -, label, kind */
  KP_TABLE_SPACES,       /* -, -, space */
  KP_TABLE_NODE_SPACES,  /* node, -, space */
  KP_TABLE_ALLOC_LABELS, /* -, View label, space */
  KP_TABLE_COUNT
} kp_table;

typedef enum {
  KP_RULE_TOTAL,   /* summed within a rank, a stat over ranks */
  KP_RULE_PEAK,    /* the largest within a rank, a stat over ranks */
  KP_RULE_SUM,     /* summed */
  KP_RULE_MAX,     /* the largest */
  KP_RULE_MIN,     /* the smallest that is not 0 */
  KP_RULE_FLAGS,   /* bitwise or */
  KP_RULE_SQUARES, /* summed in 128 bits */
  KP_RULE_TEXT,    /* the text of the lowest rank that has one */
  KP_RULE_AT_PEAK, /* summed within a rank; that of the rank with the space's highest peak */
} kp_rule;

/* X(name, table, id in files, rule, derived). A table's metrics stand together. Times are
 * nanoseconds and sizes bytes. A derived metric is computed from one rank's others when it is read,
 * and stored only once ranks are merged. */
#define KP_METRICS(X)                                                                              \
  X(RUN_FLAGS, RUN, 0, FLAGS, false)                                                               \
  X(RUN_TIMING, RUN, 1, MAX, false)                                                                \
  X(RUN_PROGRAM, RUN, 2, TEXT, false)                                                              \
  X(RUN_COMMAND, RUN, 3, TEXT, false)                                                              \
  X(RUN_FILTER, RUN, 4, TEXT, false)                                                               \
  X(RUN_TOOL_VERSION, RUN, 5, TEXT, false)                                                         \
  X(RUN_MPI_LIBRARY, RUN, 6, TEXT, false)                                                          \
  X(RUN_CALL_COST_PS, RUN, 7, MAX, false)   /* the tool's time per recorded call */                \
  X(RUN_CALL_INSIDE_PS, RUN, 8, MAX, false) /* the part of it that falls inside the call */        \
  X(RUN_ALLOC_COST_PS, RUN, 9, MAX, false)  /* its time per allocation and free */                 \
  X(NODE_CALLS, NODES, 0, TOTAL, false)                                                            \
  X(NODE_TIME, NODES, 1, TOTAL, false)                                                             \
  X(NODE_CALL_MIN, NODES, 2, MIN, false)                                                           \
  X(NODE_CALL_MAX, NODES, 3, MAX, false)                                                           \
  X(NODE_CALL_SQUARES, NODES, 4, SQUARES, false)                                                   \
  X(NODE_SITE, NODES, 5, TEXT, false)                                                              \
  X(NODE_BYTES, NODES, 6, TOTAL, false)                                                            \
  X(NODE_FLAGS, NODES, 7, FLAGS, false)                                                            \
  X(NODE_GPU_SELF, NODES, 8, TOTAL, false)                                                         \
  X(NODE_GPU_LAUNCHES, NODES, 9, TOTAL, false) /* device kernels, copies and memsets */            \
  X(NODE_TOOL_OTHER, NODES, 15, SUM, false)    /* its time in self that no count gives */          \
  X(NODE_RANKS, NODES, 10, SUM, true)                                                              \
  X(NODE_SELF, NODES, 11, TOTAL, true)                                                             \
  X(NODE_GPU, NODES, 12, TOTAL, true)                                                              \
  X(NODE_ALLOCS, NODES, 13, TOTAL, true)                                                           \
  X(NODE_ALLOC_BYTES, NODES, 14, TOTAL, true)                                                      \
  X(RANK_STATE, RANKS, 0, MAX, false)                                                              \
  X(RANK_STARTED, RANKS, 1, MAX, false) /* since 1970 */                                           \
  X(RANK_PID, RANKS, 2, MAX, false)                                                                \
  X(RANK_CORES, RANKS, 3, TEXT, false) /* the affinity mask, as "0-3,8" */                         \
  X(RANK_HOST_CORES, RANKS, 4, MAX, false)                                                         \
  X(RANK_THREADS, RANKS, 5, MAX, false)                                                            \
  X(RANK_RSS_PEAK, RANKS, 6, MAX, false)                                                           \
  X(RANK_RSS, RANKS, 7, MAX, false)                                                                \
  X(RANK_MEMORY_LIMIT, RANKS, 8, MAX, false) /* of its cgroup, else of its host */                 \
  X(RANK_TOOL_BYTES, RANKS, 9, MAX, false)                                                         \
  X(RANK_HOST_VIEWS_PEAK, RANKS, 10, MAX, true)                                                    \
  X(RANK_VIEWS_PEAK, RANKS, 11, MAX, true) /* of its fullest space */                              \
  X(RANK_WALL, RANKS, 12, MAX, true)                                                               \
  X(RANK_KERNEL, RANKS, 13, MAX, true)                                                             \
  X(RANK_MPI, RANKS, 14, MAX, true)                                                                \
  X(RANK_FENCE, RANKS, 15, MAX, true)                                                              \
  X(RANK_GPU, RANKS, 16, MAX, true)                                                                \
  X(RANK_GPU_NAME, RANKS, 17, TEXT, false)                                                         \
  X(RANK_GPU_ID, RANKS, 18, TEXT, false) /* UUIDs of the devices it used, joined by "," */         \
  X(RANK_HOST_GPUS, RANKS, 19, MAX, false)                                                         \
  X(RANK_GPU_BUSY, RANKS, 20, MAX, false) /* overlapping work counted once */                      \
  X(RANK_GPU_COPY_BYTES, RANKS, 21, MAX, false)                                                    \
  X(RANK_GPU_COPY_TIME, RANKS, 22, MAX, false)                                                     \
  X(RANK_GPU_MEMORY_PEAK, RANKS, 23, MAX, false)                                                   \
  X(RANK_GPU_MIGRATIONS, RANKS, 24, MAX, false)                                                    \
  X(RANK_GPU_MIGRATED_BYTES, RANKS, 25, MAX, false)                                                \
  X(RANK_GPU_DROPPED, RANKS, 26, MAX, false)                                                       \
  X(ALLOC_COUNT, ALLOCS, 0, TOTAL, false)                                                          \
  X(ALLOC_BYTES, ALLOCS, 1, TOTAL, false)                                                          \
  X(ALLOC_REACHED, ALLOCS, 2, PEAK, false) /* the highest total it brought the space to */         \
  X(ALLOC_AT_PEAK_BYTES, ALLOCS, 3, AT_PEAK, false)                                                \
  X(ALLOC_AT_PEAK_COUNT, ALLOCS, 4, AT_PEAK, false)                                                \
  X(ALLOC_SITE, ALLOCS, 5, TEXT, false)                                                            \
  X(ALLOC_LIVE_BYTES, ALLOCS, 6, TOTAL, false)                                                     \
  X(ALLOC_LIVE_COUNT, ALLOCS, 7, TOTAL, false)                                                     \
  X(SECTION_CALLS, SECTIONS, 0, TOTAL, false)                                                      \
  X(SECTION_TIME, SECTIONS, 1, TOTAL, false)                                                       \
  X(WARNING_COUNT, WARNINGS, 0, TOTAL, false)                                                      \
  X(WARNING_RANKS, WARNINGS, 1, SUM, true)                                                         \
  X(META_VALUE, META, 0, TEXT, false)                                                              \
  X(MODULE_BUILD_ID, MODULES, 0, TEXT, false)                                                      \
  X(LABEL_CALLS, LABELS, 0, TOTAL, true)                                                           \
  X(LABEL_TIME, LABELS, 1, TOTAL, true)                                                            \
  X(LABEL_SELF, LABELS, 2, TOTAL, true)                                                            \
  X(LABEL_BYTES, LABELS, 3, TOTAL, true)                                                           \
  X(LABEL_GPU, LABELS, 4, TOTAL, true)                                                             \
  X(LABEL_GPU_SELF, LABELS, 5, TOTAL, true)                                                        \
  X(SPACE_PEAK, SPACES, 0, TOTAL, true)                                                            \
  X(SPACE_ALLOCS, SPACES, 1, TOTAL, true)                                                          \
  X(SPACE_ALLOC_BYTES, SPACES, 2, TOTAL, true)                                                     \
  X(SPACE_LIVE_BYTES, SPACES, 3, TOTAL, true)                                                      \
  X(NODE_SPACE_PEAK, NODE_SPACES, 0, PEAK, true)                                                   \
  X(ALLOC_LABEL_COUNT, ALLOC_LABELS, 0, TOTAL, true)                                               \
  X(ALLOC_LABEL_BYTES, ALLOC_LABELS, 1, TOTAL, true)                                               \
  X(ALLOC_LABEL_LIVE_BYTES, ALLOC_LABELS, 2, TOTAL, true)

typedef enum {
#define KP_METRIC_ENUM(name, table, id, rule, derived) KP_##name,
  KP_METRICS(KP_METRIC_ENUM)
#undef KP_METRIC_ENUM
      KP_METRIC_COUNT
} kp_metric;

typedef struct {
  const char *name;
  kp_table table;
  uint32_t id;
  kp_rule rule;
  bool derived;
} kp_metric_info;

typedef struct {
  const char *name;
  bool tag_is_text;
  bool tag_is_kind;
  bool derived;
} kp_table_info;

extern const kp_metric_info kp_metrics[KP_METRIC_COUNT];
extern const kp_table_info kp_tables[KP_TABLE_COUNT];

/* A table's metrics are first <= metric < end. */
typedef struct {
  kp_metric first;
  kp_metric end;
} kp_metric_range;
kp_metric_range kp_table_metrics(kp_table table);

static inline bool kp_metric_has_stat(kp_metric metric) {
  return kp_metrics[metric].rule <= KP_RULE_PEAK;
}

/* A parallel dispatch: for, reduce, scan or single. */
static inline bool kp_kind_is_kernel(uint32_t kind) {
  return kind >= KP_KIND_FOR && kind <= KP_KIND_SINGLE;
}

/* What "% in Kokkos" counts: kernels and copies. */
static inline bool kp_kind_is_kokkos(uint32_t kind) {
  return kp_kind_is_kernel(kind) || kind == KP_KIND_COPY;
}

/* Whether a space's Views count towards the process's resident memory. */
bool kp_space_is_host(const char *space);

/* The names in reports; "unknown" for a number out of range. */
const char *kp_kind_name(uint32_t kind);
const char *kp_timing_name(uint64_t timing);
const char *kp_state_name(uint64_t state);

#endif
