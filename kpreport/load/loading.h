/* Inside the loader: the state of one reading of a run, and what it says about problems. */
#ifndef KP_LOADING_H
#define KP_LOADING_H

#include "kpreport/load/run.h"

enum { KP_MAX_LISTED_PROBLEMS = 10 };

typedef struct {
  const kp_run *run;
  kp_load_options options;
  kp_rank_set wanted;
  kp_rank_set read;
  uint32_t intact_rank_files;             /* among those wanted */
  kp_profile *total;                      /* NULL until something is read */
  char *problems[KP_MAX_LISTED_PROBLEMS]; /* "PATH: cause" */
  size_t listed_problems;
  size_t further_problems;
} kp_loading;

/* Starts a reading, which the caller frees with kp_loading_free. `options` may be NULL. */
kp_loading kp_loading_start(const kp_run *run, const kp_load_options *options);

/* Frees all but the total. */
void kp_loading_free(kp_loading *loading);

/* Whether this rank's file is still to be read. */
bool kp_loading_wants(const kp_loading *loading, const kp_source *source);

/* Keeps "PATH: cause" for kp_loading_conclude, once. */
void kp_loading_note_problem(kp_loading *loading, const kp_input_file *file, const char *cause);

/* Takes the profile, and returns what options.transform makes of it. Safe from several threads. */
kp_profile *kp_loading_transform(const kp_loading *loading, kp_profile *profile);

/* Takes the profile, and merges it into the total. */
void kp_loading_add(kp_loading *loading, kp_profile *profile);

/* Warns of problems and missing ranks, in the total too. False with an error if no rank was read.
 */
bool kp_loading_conclude(const kp_loading *loading, kp_error *error);

#endif
