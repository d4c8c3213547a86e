/* A problem is some variables that are asked for together, in one kernel and context. It has a
 * search, a line in the file and rows in the profile, and lasts as long as the process. For one
 * thread at a time. */
#ifndef KP_TUNING_PROBLEMS_H
#define KP_TUNING_PROBLEMS_H

#include "libkpmpi/modules/tuning/search.h"
#include "libkpmpi/modules/tuning/variables.h"
#include "libkpmpi/record/node.h"

/* One call of the hook that asks for values. */
typedef struct {
  const kp_node *node;    /* the innermost open one */
  const kp_label *kernel; /* if the variables are Kokkos's for that kernel, else NULL */
  bool has_default;       /* the default can be timed */
  const kp_kokkos_value *inputs;
  size_t input_count;
  kp_kokkos_value *outputs;
  size_t output_count;
} kp_tuning_request;

typedef struct {
  kp_search search;
  bool has_own_goal; /* the program wants something other than speed, so it keeps its values */
  /* The rest is private. */
  const kp_node *node;
  const kp_label *kernel;
  const kp_label *subject;
  const kp_label *key;
  const kp_variable *variables[KP_MAX_TUNED_VARIABLES];
  struct kp_tuning_row *rows[KP_MAX_POINTS];
  struct kp_tuning_row *stored_row; /* of the choice that the file had */
  uint64_t disproved_ns;            /* that choice's time in the file, once the default has won */
} kp_problem;

/* Declares the profile's table, and opens the file. */
void kp_problems_start(void);

/* The request's problem. A new one goes on from what the file has. NULL if there is nothing to
 * tune, or no room. */
kp_problem *kp_problem_of(const kp_tuning_request *request);

/* Whether any of the inputs is the program's. Kokkos's own only name the kernel. */
bool kp_request_has_context(const kp_tuning_request *request);

/* Writes the values of a point of the problem's search into the outputs of its request. */
void kp_problem_answer(const kp_problem *problem, uint32_t point, const kp_tuning_request *request);

/* Takes the time of the point that kp_search_next gives. */
void kp_problem_record(kp_problem *problem, uint64_t ns);

/* Counts a call that gets the choice of a settled problem. After a few, a choice from the file has
 * to meet the default again, so the search is then no longer settled. */
void kp_problem_count_use(kp_problem *problem);

/* As kp_choices_store, for all problems. */
bool kp_problems_store(bool is_last_chance);

#endif
