/* The frames of the tables that a profile stores. They go by its descriptions. */
#ifndef KP_STORED_FRAMES_H
#define KP_STORED_FRAMES_H

#include "kpreport/library/frame.h"
#include "kpreport/library/profile.h"

/* Fills an empty frame with a table, in the order of the JSON report. */
void kp_fill_with_table(kp_frame *frame, const kpmpi_profile *profile, kp_table table);

/* Fills an empty frame with a row for each node on each rank that has it. `ranks` is as in
 * kp_load_options. False with an error if the rank files cannot be read. */
bool kp_fill_with_nodes_by_rank(kp_frame *frame, const kpmpi_profile *profile,
                                const kp_rank_set *ranks, kp_error *error);

/* Sets "node" and "path" of one row. The root has no id, and an empty path. */
void kp_set_place(kp_frame *frame, size_t row, const kpmpi_profile *profile, uint32_t node);

/* Adds those two columns, for a frame that may have no rows. */
void kp_add_place_columns(kp_frame *frame);

#endif
