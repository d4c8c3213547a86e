/* What TUNE tried and chose. Times are nanoseconds, and NAN where they are not known. */
#ifndef KP_QUERY_TUNING_H
#define KP_QUERY_TUNING_H

#include "formats/model/profile.h"

/* The texts belong to the profile. */
typedef struct {
  const char *subject;
  const char *values;
  uint32_t node;
  uint64_t trials;
  double trial_ns; /* of all of them */
  double fastest_ns;
  uint64_t chosen_ranks;
  uint64_t from_file_ranks;
  /* Means over the ranks that chose it: of its time in the final rounds, of the default's in the
   * same rounds, and of the calls that it has had since. */
  double chosen_ns;
  double default_ns;
  double settled_calls;
} kp_tuning_choice;

typedef struct {
  const kp_tuning_choice *choices; /* the chosen ones first, and then by their fastest trials */
  size_t choice_count;
  /* Means over the ranks of the run. */
  double trials;
  double trial_ns;
  /* Estimates against the default, from final rounds of this run; 0 without those. */
  double saved_ns;       /* by the calls with the choice */
  double search_cost_ns; /* of the trials; below 0 if they were faster than the default */
} kp_tuning_subject;

typedef struct {
  kp_tuning_subject *subjects; /* the one that saved most comes first */
  size_t count;
  kp_tuning_choice *choices;
} kp_tuning;

/* Whether the run was recorded with TUNE. */
bool kp_was_tuned(const kp_profile *profile);

/* The caller frees the result with kp_tuning_free. */
kp_tuning kp_tuning_of(const kp_profile *profile);
void kp_tuning_free(kp_tuning *tuning);

#endif
