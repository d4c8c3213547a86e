/* Reads kpmpi profiles from C or C++. Link with -lkpmpi_read; it needs neither MPI nor Kokkos.
 *
 * A profile is the tables of the JSON report, with the same rows in the same order, and figures are
 * asked for by the report's keys, in its units: seconds and bytes. The profile owns all text that
 * is returned. Once open it is only read, so threads may share it. Nothing is printed. */
#ifndef KPMPI_READ_H
#define KPMPI_READ_H

#include <stddef.h>
#include <stdint.h>

#define KPMPI_READ_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kpmpi_profile kpmpi_profile;

typedef enum {
  KPMPI_RUN = 0, /* one row */
  KPMPI_RANKS = 1,
  KPMPI_NODES = 2, /* a row's number is the node's id; parents come before their children */
  KPMPI_KERNELS = 3,
  KPMPI_SECTIONS = 4,
  KPMPI_MEMORY = 5,
  KPMPI_WARNINGS = 6
} kpmpi_table;

/* A figure over the ranks. What the input does not determine is NAN, or -1 for a rank. */
typedef struct {
  double mean;
  double min;
  double max;
  double stddev;
  long min_rank;
  long max_rank;
} kpmpi_stat;

/* Opens any PATH that kpreport takes; of several runs, the newest. On failure it returns NULL, and
 * puts a message that names the file and the cause in `error`, unless `error_size` is 0. */
KPMPI_READ_API kpmpi_profile *kpmpi_read_open(const char *path, char *error, size_t error_size);
KPMPI_READ_API void kpmpi_read_close(kpmpi_profile *profile);

KPMPI_READ_API size_t kpmpi_read_rows(const kpmpi_profile *profile, kpmpi_table table);

/* Each yields NULL, NAN or a stat of NANs for a row or key that does not exist.
 *
 * Text: "label" and "kind" of nodes, kernels and sections; a rank's "host" and "state"; "space";
 * a warning's "code" and "message"; the run's "id", "timing", "program" and so on.
 * Numbers: a node's "parent" (NAN at the top) and "depth" (0 there); "rank", "wall_s" and the other
 * figures of a rank; the run's "ranks", "ranks_present" and "complete" (1 or 0).
 * Stats: "time_s", "self_s", "calls", "peak_bytes", the run's "wall_s" and so on. */
KPMPI_READ_API const char *kpmpi_read_text(const kpmpi_profile *profile, kpmpi_table table,
                                           size_t row, const char *key);
KPMPI_READ_API double kpmpi_read_number(const kpmpi_profile *profile, kpmpi_table table, size_t row,
                                        const char *key);
KPMPI_READ_API kpmpi_stat kpmpi_read_stat(const kpmpi_profile *profile, kpmpi_table table,
                                          size_t row, const char *key);

/* A value of the run's metadata, or NULL. */
KPMPI_READ_API const char *kpmpi_read_metadata(const kpmpi_profile *profile, const char *key);

/* A frame is a whole table as columns, for data frames and for the tables that the functions above
 * do not reach. Its columns are named like the report's keys. A stat is six of them: "time_s" is
 * the mean, beside "time_s_min", "_max", "_stddev", "_min_rank" and "_max_rank". */
typedef enum { KPMPI_NUMBER = 0, KPMPI_INTEGER = 1, KPMPI_TEXT = 2 } kpmpi_type;

typedef struct {
  const char *name;
  kpmpi_type type;
  const double *numbers;       /* by row, unless it is text; NAN where unknown */
  const int32_t *text_indexes; /* by row, into the frame's texts; -1 where unknown */
} kpmpi_column;

typedef struct {
  size_t rows;
  size_t column_count;
  const kpmpi_column *columns;
  size_t text_count;
  const char *const *texts; /* in UTF-8, and all different */
  const char *note;         /* why it is empty or less exact than was asked for; else NULL */
} kpmpi_frame;

/* The names that kpmpi_read_frame takes, by index from 0; NULL past the last. They are "run",
 * "metadata", "ranks", "tree", "kernels", "sections", "memory", "allocations", "warnings",
 * "steps", "functions", "efficiency", "waits", "causes", "peers", and each table that the run
 * describes. */
KPMPI_READ_API const char *kpmpi_read_frame_name(const kpmpi_profile *profile, size_t index);

/* Each returns a frame that the caller frees, and that may outlive the profile. On failure they
 * return NULL, and set `error` as kpmpi_read_open does.
 *
 * The second gives a row for each "node" and each "rank" that has it, of the `rank_count` ranks in
 * `ranks`, or of all if that is NULL. It reads the rank files again, by the path that was opened.
 */
KPMPI_READ_API kpmpi_frame *kpmpi_read_frame(const kpmpi_profile *profile, const char *name,
                                             char *error, size_t error_size);
KPMPI_READ_API kpmpi_frame *kpmpi_read_nodes_by_rank(const kpmpi_profile *profile,
                                                     const uint32_t *ranks, size_t rank_count,
                                                     char *error, size_t error_size);
KPMPI_READ_API void kpmpi_read_free_frame(kpmpi_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
