/* What a rank's file says besides its tree and its memory: the run's and the rank's own row,
 * binaries and warnings. Any thread may add to it. */
#ifndef KP_FACTS_H
#define KP_FACTS_H

#include "libkpmpi/record/metrics.h"

/* These set and read a metric of KP_TABLE_RUN or KP_TABLE_RANKS, and set or clear KP_RUN_* flags.
 * kp_fact_set_text copies the text and takes a lock; the others are async-signal-safe. */
void kp_fact_set(kp_metric metric, uint64_t value);
void kp_fact_flag(uint64_t run_flags);
void kp_fact_switch(uint64_t run_flags, bool on);
void kp_fact_set_text(kp_metric metric, const char *text);
uint64_t kp_fact(kp_metric metric);

/* A binary that sites refer to by `name`. */
void kp_fact_module(const char *name, const char *path, const char *build_id);

/* Counts a warning for the report, which adds the node's path and the ranks. `code` is a few
 * lower-case words joined by "-"; `node` may be NULL. Prints nothing. */
void kp_fact_warning(const kp_node *node, const char *code, const char *message);

/* For a limit that was hit: the first time, with *warned false, counts a warning and prints it. */
void kp_fact_limit(atomic_bool *warned, const kp_node *node, const char *code, const char *message);

/* Declares the tables of warnings and binaries. */
void kp_facts_declare(void);

/* Writes the one row of KP_TABLE_RUN or KP_TABLE_RANKS. Async-signal-safe. */
void kp_facts_write_row(const kp_snapshot *snapshot, kp_table table, kp_key key);

#endif
