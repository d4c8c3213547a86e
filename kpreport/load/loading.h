/* Inside the loader: the state of one reading of a run, and the steps that share it. */
#ifndef KP_LOADING_H
#define KP_LOADING_H

#include "kpreport/base/rank_set.h"
#include "kpreport/load/run.h"

typedef struct {
  const kp_run *run;
  kp_load_options options;
  kp_rank_set wanted;
  kp_rank_set read;
  bool has_intact_ranks; /* among those wanted */
  kp_profile *total;     /* NULL until something is read */
  /* "PATH: cause" for the first few files with a problem, and how many there were in all. */
  char *problems[10];
  size_t problem_count;
  kp_error *error;
} kp_loading;

/* What a damaged profile has lost would count as 0 in every mean, so it is read only where there is
 * nothing better. */
static inline bool kp_loading_wants(const kp_loading *loading, const kp_source *source) {
  return kp_rank_set_has(&loading->wanted, source->first_rank) &&
         !kp_rank_set_has(&loading->read, source->first_rank) &&
         (source->committed || (!loading->has_intact_ranks && !loading->total));
}

void kp_loading_note(kp_loading *loading, const kp_input_file *file, const char *cause);

/* Applies options.transform. NULL with an error. */
kp_profile *kp_loading_transform(const kp_loading *loading, kp_profile *profile, kp_error *error);

/* Takes the profile, and merges it into *total. False when out of memory. */
bool kp_absorb(kp_profile **total, kp_profile *profile);

/* Merges the rank files that are wanted and not yet read into the total, on all cores. The result
 * does not depend on how many there are. Files that fail are noted; false is out of memory. */
bool kp_merge_rank_files(kp_loading *loading);

#endif
