/* The words and limits of a profile, and the descriptions of its tables and metrics. The codec, the
 * merge, the filter and the reports go by the descriptions in a profile's schema, which a file
 * carries with it. Numbers that reach a file (kinds, states, flags, units, rules) are never changed
 * or reused: see docs/kpt-format.md. */
#ifndef KP_SCHEMA_H
#define KP_SCHEMA_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/index.h"
#include "formats/model/built_in.h"

#define KP_ROOT 0U
#define KP_OTHER_LABEL "[other]"
#define KP_OTHER_THREADS_LABEL "[other threads]"
#define KP_TOOL_FENCE_LABEL "[kpmpi timing a kernel]"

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

/* The largest over the ranks describes the run. */
typedef enum {
  KP_TIMING_UNKNOWN,
  KP_TIMING_HOST,
  KP_TIMING_DEVICE,
  KP_TIMING_FENCED,
  KP_TIMING_LAUNCH_ONLY,
  KP_TIMING_SAMPLED,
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
  KP_RUN_SOME_RANKS = 64,   /* the ranks that it lacks left no sign of Kokkos with the tool */
  KP_RUN_SECCOMP = 128,     /* some rank did not try to take samples, for fear of its filter */
};

/* How two cells of a metric combine. A "stat" is the mean, minimum and maximum over ranks. */
typedef enum {
  KP_RULE_TOTAL,   /* summed within a rank, a stat over ranks */
  KP_RULE_PEAK,    /* the largest within a rank, a stat over ranks */
  KP_RULE_SUM,     /* summed */
  KP_RULE_MAX,     /* the largest */
  KP_RULE_MIN,     /* the smallest that is not 0 */
  KP_RULE_TEXT,    /* the text of the lowest rank that has one */
  KP_RULE_FLAGS,   /* bitwise or; this rule and those below are for built-in metrics alone */
  KP_RULE_SQUARES, /* summed in 128 bits */
  KP_RULE_AT_PEAK, /* summed within a rank; that of the rank with the space's highest peak */
} kp_rule;

typedef enum { KP_UNIT_COUNT, KP_UNIT_NS, KP_UNIT_PS, KP_UNIT_BYTES } kp_unit;

/* What a node's figure covers. */
typedef enum {
  KP_SCOPE_OWN,     /* the node without its children */
  KP_SCOPE_SUBTREE, /* the node and all beneath it */
  KP_SCOPE_CALL,    /* single calls of the node, such as the shortest */
} kp_scope;

/* How the JSON report shows a built-in metric. Without any of these, it is there unless it is 0. */
enum {
  KP_SHOW_ALWAYS = 1,     /* also when it is 0, so its absence means that it is unknown */
  KP_SHOW_WITH_GPU = 2,   /* also when it is 0, in a run with device timing */
  KP_SHOW_WITH_BYTES = 4, /* also when it is 0, for a copy or an MPI call */
  KP_SHOW_IMBALANCE = 8,  /* followed by its imbalance in percent */
  KP_SHOW_APART = 16,     /* not under its name, but in a form of its own */
};

/* Built-in tables and metrics have the same number in every profile. Those that a module or a file
 * describes get the numbers that follow, which differ from profile to profile. */
enum { KP_MAX_TABLES = 48, KP_MAX_METRICS = 256, KP_MAX_COLUMNS = 64, KP_MAX_METRIC_NAME = 63 };

typedef enum {
#define KP_TABLE_ENUM(symbol, ...) KP_TABLE_##symbol,
  KP_BUILT_IN_TABLES(KP_TABLE_ENUM)
#undef KP_TABLE_ENUM
      KP_TABLE_COUNT,
  KP_NO_TABLE = KP_MAX_TABLES - 1, /* it never has a row or a metric */
} kp_table;

typedef enum {
  KP_NO_METRIC, /* it reads as 0 in every row */
#define KP_METRIC_ENUM(symbol, ...) KP_##symbol,
  KP_BUILT_IN_METRICS(KP_METRIC_ENUM)
#undef KP_METRIC_ENUM
      KP_METRIC_COUNT,
  KP_LAST_METRIC = KP_MAX_METRICS - 1,
} kp_metric;

typedef struct {
  kp_table table;
  const char *name; /* its key in the JSON report, where a time also gets "_s" */
  kp_unit unit;
  kp_rule rule;
  kp_scope scope;
  bool detail;  /* it explains another metric, so the gate does not judge it */
  bool derived; /* computed when a rank's file is read, and stored only once ranks are merged */
  /* The metric that it is derived from, or NULL: see formats/model/derive.h. */
  const char *source;
  kp_table source_table;
  unsigned show;   /* KP_SHOW_* */
  uint32_t id;     /* its number in files, within its table; set by the schema */
  uint32_t column; /* its place in its table's `metrics`; set by the schema */
} kp_metric_info;

/* A row's key is (node, label, tag). A part that a table has no use for is 0. */
typedef struct {
  const char *name;
  const char *label; /* what the label is, such as "function"; NULL if there is none */
  const char *tag;   /* likewise */
  bool has_node;
  bool label_is_number; /* rather than a text */
  bool tag_is_text;     /* rather than a number */
  bool tag_is_kind;
  bool derived;
  bool outlives_node; /* when a filter removes a row's node, the row moves up instead of going */
  bool is_random;     /* so deflating its cells is slow and gains little; files do not hold this */
  uint32_t metric_count;
  uint8_t metrics[KP_MAX_COLUMNS];
} kp_table_info;

/* It borrows the names in its descriptions. */
typedef struct {
  uint32_t table_count;
  uint32_t metric_count;
  kp_table_info tables[KP_MAX_TABLES];
  kp_metric_info metrics[KP_MAX_METRICS];
} kp_schema;

/* The descriptions of the built-in ones alone, without `metrics` and `column`. */
extern const kp_table_info kp_tables[KP_TABLE_COUNT];
extern const kp_metric_info kp_metrics[KP_METRIC_COUNT];

/* Makes the schema hold the built-in tables and metrics, and no others. */
void kp_schema_reset(kp_schema *schema);

/* Each returns the number of what has that name, or KP_NO_TABLE or KP_NO_METRIC. */
kp_table kp_table_find(const kp_schema *schema, const char *name);
kp_metric kp_metric_find(const kp_schema *schema, kp_table table, const char *name);

/* Each returns the number of what `info` describes, and adds it if its name is new. The result is
 * KP_NO_TABLE or KP_NO_METRIC if the name is not allowed or has another description already, or if
 * the schema is full. */
kp_table kp_schema_add_table(kp_schema *schema, const kp_table_info *info);
kp_metric kp_schema_add_metric(kp_schema *schema, const kp_metric_info *info);

/* Fills `metrics` with the table's metrics that are not built in, by name, and returns how many. */
uint32_t kp_described_metrics(const kp_schema *schema, kp_table table,
                              kp_metric metrics[KP_MAX_COLUMNS]);

static inline bool kp_metric_is_built_in(kp_metric metric) { return metric < KP_METRIC_COUNT; }

static inline bool kp_rule_has_stat(kp_rule rule) { return rule <= KP_RULE_PEAK; }

/* For a built-in metric. */
static inline bool kp_metric_has_stat(kp_metric metric) {
  return kp_rule_has_stat(kp_metrics[metric].rule);
}

/* The decimal places between a unit in the reports, which is seconds for times, and the model's. */
static inline int kp_unit_scale(kp_unit unit) {
  static const int places[] = {[KP_UNIT_NS] = 9, [KP_UNIT_PS] = 12, [KP_UNIT_BYTES] = 0};
  return places[unit];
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
