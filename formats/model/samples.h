/* The tables that hold stacks: samples, call sites and gaps. The library declares them under these
 * names, and readers find them with kp_sample_tables_of. See docs/sampling.md.
 *
 * A stack is a text, "BINARY+OFFSET,OFFSET BINARY+OFFSET", innermost frame first, as in "Sites" of
 * docs/kpt-format.md. It ends in KP_STACK_CUT if its outer frames are not known, and is empty if
 * nothing is. A key or a text metric whose name ends in "stack" holds one, in any table, and the
 * JSON report then keeps the names of its frames. */
#ifndef KP_SAMPLES_H
#define KP_SAMPLES_H

#include "formats/model/cell.h"

#define KP_STACK_CUT " ..."

/* Where a user may not sample the operating system, its time has a stack of one frame, which is
 * already resolved. */
#define KP_SYSTEM_FUNCTION "[operating system]"
#define KP_SYSTEM_STACK "=0 r\n" KP_SYSTEM_FUNCTION "\n"

/* Up to this many ranks keep rows of samples of their own. The rows of a larger job have the rank
 * KP_NONE, so that merging joins them. */
enum { KP_MAX_RANKS_SAMPLED_APART = 16 };

/* X(member, name, label, tag, has a node). The tag of `gaps` is a text, and "rank" is a number.
 *   samples:    where the time went that a node spent outside its children.
 *   compiled:   only in a larger job, the CPU time of each function as it was compiled, as a stack
 *               of one frame. It gives the spread over ranks that sums of joined rows have lost.
 *   call_sites: the stacks from which a node was called. A node that has no row here was called
 *               from KP_NODE_SITE alone.
 *   gaps:       only where perf_event is forbidden, a node's time between two of its calls. */
#define KP_SAMPLE_TABLES(X)                                                                        \
  X(samples, "samples", "stack", "rank", true)                                                     \
  X(compiled, "compiled_functions", "stack", NULL, false)                                          \
  X(call_sites, "call_sites", "stack", NULL, true)                                                 \
  X(gaps, "gaps", "from_stack", "to_stack", true)

/* X(member, table, name, unit). All are totals, and details. The time of `samples` is wall time of
 * the thread whose node it is, and the three times after it are parts of it. */
#define KP_SAMPLE_METRICS(X)                                                                       \
  X(time, samples, "time", NS)                                                                     \
  X(system, samples, "system", NS)       /* running in the operating system */                     \
  X(core_wait, samples, "core_wait", NS) /* ready to run, but without a core */                    \
  X(blocked, samples, "blocked", NS)     /* asleep, or waiting for a file or a lock */             \
  X(workers, samples, "workers", NS)     /* CPU time of helper threads; no part of `time` */       \
  X(read_bytes, samples, "read_bytes", BYTES)                                                      \
  X(written_bytes, samples, "written_bytes", BYTES)                                                \
  X(compiled_self, compiled, "self", NS)   /* as the innermost frame outside the runtimes */       \
  X(compiled_total, compiled, "total", NS) /* anywhere on the stack */                             \
  X(site_calls, call_sites, "calls", COUNT)                                                        \
  X(site_time, call_sites, "time", NS)                                                             \
  X(site_wait, call_sites, "wait", NS) /* of MPI calls */                                          \
  X(site_wait_error, call_sites, "wait_error", NS)                                                 \
  X(site_estimated, call_sites, "estimated_calls", COUNT) /* whose stack was not looked at */      \
  X(gap_time, gaps, "time", NS)

/* X(member, name, unit): figures of each rank, to be read with kp_get. */
#define KP_SAMPLE_RANK_METRICS(X)                                                                  \
  X(rank_period, "sample_period", NS) /* 0 if it took no samples */                                \
  X(rank_samples, "samples", COUNT)                                                                \
  X(rank_lost, "lost_samples", COUNT)                                                              \
  X(rank_blocked, "blocked", NS)                                                                   \
  X(rank_read_bytes, "read_bytes", BYTES)                                                          \
  X(rank_written_bytes, "written_bytes", BYTES)

/* What a profile lacks is KP_NO_TABLE, which has no rows, or KP_NO_METRIC, which reads as 0. */
typedef struct {
#define KP_TABLE_MEMBER(member, ...) kp_table member;
#define KP_METRIC_MEMBER(member, ...) kp_metric member;
  KP_SAMPLE_TABLES(KP_TABLE_MEMBER)
  KP_SAMPLE_METRICS(KP_METRIC_MEMBER)
  KP_SAMPLE_RANK_METRICS(KP_METRIC_MEMBER)
#undef KP_TABLE_MEMBER
#undef KP_METRIC_MEMBER
} kp_sample_tables;

/* Looks up the numbers that these tables and metrics have in the schema. */
kp_sample_tables kp_sample_tables_of(const kp_schema *schema);

/* A sum of rows of one of these tables that keeps the ranks apart where the rows do. All zeros is
 * empty. */
typedef struct {
  uint64_t of_rank[KP_MAX_RANKS_SAMPLED_APART];
  kp_stat joined;
} kp_sample_sum;

/* Adds one cell of a row to the sum. */
void kp_sample_sum_add(kp_sample_sum *sum, const kp_profile *profile, kp_metric metric,
                       uint32_t row);

/* The sum over the profile's ranks. Its spread is unknown if it holds several joined rows. */
kp_stat kp_sample_sum_stat(const kp_sample_sum *sum, const kp_profile *profile);

#endif
