/* Adds rows for functions and for time off the CPU to the nodes of a profile that is only made to
 * be shown. Times are means over the ranks. */
#ifndef KP_SAMPLED_ROWS_H
#define KP_SAMPLED_ROWS_H

#include "analysis/sampled_time.h"
#include "kpreport/query/views/site_weights.h"

/* The kinds of these rows follow those of recorded nodes, and never reach a file. */
enum {
  KP_ROW_FUNCTION = KP_KIND_COUNT,
  KP_ROW_LIBRARY,
  KP_ROW_OFF_CPU,
  KP_ROW_UNKNOWN, /* time, or callers, that the samples do not show */
  KP_ROW_KIND_COUNT
};

/* As kp_kind_name, for these kinds too. */
const char *kp_row_kind_name(uint32_t kind);

#define KP_BLOCKED_LABEL "[blocked]"
#define KP_CORE_WAIT_LABEL "[waiting for a core]"
#define KP_MPI_SETUP_LABEL "[MPI_Init and MPI_Finalize]"
#define KP_UNSAMPLED_LABEL "[outside kernels, not sampled]"

/* The line that a stack is charged to. If it has none, this is the library function that it was in,
 * or "[unknown function]". */
kp_site kp_site_to_show(const kp_stack *stack);

/* Whether a frame gets a row. Those of the runtimes do not, nor do nameless ones inside a package.
 */
bool kp_frame_is_shown(const kp_stack *stack, uint32_t frame);

/* The stat with every rank's figure times `factor`. */
kp_stat kp_scaled_stat(kp_stat stat, double factor);

/* The time of a row of the gaps, which it takes from its node's unsampled time. */
kp_stat kp_take_gap(kp_sampled_time *sampled, const kp_profile *profile, uint32_t row);

/* Set the first three members, and leave the rest zero. */
typedef struct {
  kp_profile *tree;
  const kp_profile *profile; /* that was recorded */
  const kp_sampled_time *sampled;
  uint32_t first;         /* the first node that was added */
  struct kp_added *added; /* from that node on */
  uint32_t count;
} kp_row_builder;

/* The child with that label and kind, which is added if it is new. */
uint32_t kp_row_child(kp_row_builder *rows, uint32_t parent, const char *label, uint32_t kind);

/* Counts towards showing that line as the row's site, which is the heaviest. */
void kp_row_weigh_line(kp_row_builder *rows, uint32_t node, kp_site site, double weight);

/* Both of the above, for a frame's function. */
uint32_t kp_row_of_function(kp_row_builder *rows, uint32_t parent, kp_site site, double weight);

/* Each gives an added row self time: some that was measured on all ranks, some of which only the
 * mean is known, and some that belongs to a stretch of samples. */
void kp_row_add_measured(kp_row_builder *rows, uint32_t node, kp_stat time);
void kp_row_add_mean(kp_row_builder *rows, uint32_t node, double time);
void kp_row_add_sampled(kp_row_builder *rows, uint32_t node, const kp_stretch *stretch,
                        double time);

/* Lets a stretch whose time the row already has count towards its spread over the ranks. */
void kp_row_add_spread(kp_row_builder *rows, uint32_t node, const kp_stretch *stretch, double time);

/* Writes the times and sites of the added rows to the tree, and frees what the builder holds. */
void kp_rows_finish(kp_row_builder *rows);

#endif
