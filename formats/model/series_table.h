/* The table "series", which the library writes and the reports read. A row is a node in one bin of
 * time. docs/steps.md says what its metrics mean.
 *
 * Bins lie on the real-time clock, so that ranks agree on them without a message: the bin `bin` of
 * scale `scale` begins `bin` times 2^scale nanoseconds after a multiple of KP_SERIES_PERIOD. */
#ifndef KP_SERIES_TABLE_H
#define KP_SERIES_TABLE_H

#include "formats/model/profile.h"

enum { KP_SERIES_BINS = 128, KP_FINEST_SCALE = 23, KP_COARSEST_SCALE = 52 };

/* About 208 days. It keeps the number of a bin within 31 bits. */
#define KP_SERIES_PERIOD (UINT64_C(1) << 54)

#define KP_SERIES_TABLE                                                                            \
  { .name = "series", .has_node = true, .label = "bin", .label_is_number = true, .tag = "scale" }

/* X(symbol, name, unit, rule). Those from MPI on are in the root's rows alone. */
#define KP_SERIES_METRICS(X)                                                                       \
  X(CALLS, "calls", COUNT, TOTAL)                                                                  \
  X(TIME, "time", NS, TOTAL)                                                                       \
  X(LONGEST, "longest", NS, MAX)                                                                   \
  X(PERIOD_SUM, "periods", NS, SUM)                                                                \
  X(CHILDREN, "children", NS, TOTAL)                                                               \
  X(GPU, "gpu_self", NS, TOTAL)                                                                    \
  X(FIRST_CALL, "first_call", NS, MIN)                                                             \
  X(HOLDS_EARLIER, "holds_earlier", COUNT, MAX)                                                    \
  X(MPI, "mpi", NS, TOTAL)                                                                         \
  X(ALL_GPU, "gpu", NS, TOTAL)                                                                     \
  X(RSS, "rss_bytes", BYTES, PEAK)                                                                 \
  X(VIEWS, "views_bytes", BYTES, PEAK)

typedef enum {
#define KP_SERIES_ENUM(symbol, ...) KP_SERIES_##symbol,
  KP_SERIES_METRICS(KP_SERIES_ENUM)
#undef KP_SERIES_ENUM
      KP_SERIES_COLUMNS
} kp_series_column;

/* The description of a column, for the table with that number. */
static inline kp_metric_info kp_series_metric(kp_table table, kp_series_column column) {
#define KP_SERIES_INFO(symbol, text, measure, merge)                                               \
  {.name = (text), .unit = KP_UNIT_##measure, .rule = KP_RULE_##merge, .detail = true},
  static const kp_metric_info columns[] = {KP_SERIES_METRICS(KP_SERIES_INFO)};
#undef KP_SERIES_INFO
  kp_metric_info info = columns[column];
  info.table = table;
  return info;
}

/* Ranks may follow different nodes, so their rows add up. This is five times what one rank has. */
enum { KP_MAX_MERGED_SERIES_ROWS = 1 << 14 };

/* For a merged profile with more rows than that: drops the rows of the cheapest nodes. Such a node
 * may come again with later ranks, and then has the rows of only some ranks. */
void kp_trim_series(kp_profile *profile);

#endif
