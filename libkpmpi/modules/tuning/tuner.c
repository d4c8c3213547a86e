/* With KOKKOS_TUNE_INTERNALS, a launch of a kernel goes so:
 *
 *   the kernel's begin hook, and begin_context(K)
 *   declare_output for its team size or tile, the first time
 *   if Kokkos sees the hook: begin_context(K + 1), and request_values(K + 1)
 *   the kernel, its end hook, and end_context of the latest context
 *   if Kokkos sees the hook: end_context(K + 1) again
 *
 * So Kokkos's default is tried by hiding the hook, and it must be hidden at the end of just those
 * kernels at whose begin it was. */
#include "libkpmpi/modules/tuning/tuner.h"

#include <stdio.h>
#include <stdlib.h>

#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/tuning/kernels.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/fence.h"
#include "libkpmpi/record/module.h"

#define STORE_INTERVAL (10 * KP_SECOND)

enum { MAX_OPEN_CONTEXTS = 64, FINISH_WAIT_MS = 1000 };

/* A call that is being timed. */
typedef struct {
  kp_problem *problem;
  size_t context;
  uint32_t trial_count; /* of the problem when it began */
  uint64_t start_ns;
  bool is_disturbed;
} trial;

typedef struct {
  bool shows_hook; /* at its end */
  bool has_own_goal;
  kp_problem *problem; /* the latest that was asked for in it */
} context_state;

static kp_lock lock;
static trial trials[MAX_OPEN_CONTEXTS];
static uint32_t open_trials;
static context_state contexts[MAX_OPEN_CONTEXTS];
static size_t latest_context;
static bool has_unstored_choice;
static uint64_t next_store_ns;
static bool kokkos_has_tuning;
static bool had_subject;
static atomic_bool is_aside;

static context_state *state_of(size_t context) { return &contexts[context % MAX_OPEN_CONTEXTS]; }

static bool enter(kp_caller_state *caller) {
  if (kp_has_finished() || !kp_lock_within(&lock, 0)) {
    return false;
  }
  *caller = kp_caller_state_save();
  return true;
}

static void leave(const kp_caller_state *caller) {
  kp_caller_state_restore(caller);
  kp_lock_drop(&lock);
}

/* The caller's innermost open node, or NULL if that is not known. */
static const kp_node *current_node(void) {
  kp_thread *thread = kp_is_recording() ? kp_thread_known() : NULL;
  return thread && !thread->skipped ? KP_LOAD(thread->top) : NULL;
}

/* False if work on a device may still be running, as during a stream capture. */
static bool wait_for_devices(const kp_node *inside) {
  return kp_fact(KP_RUN_TIMING) <= KP_TIMING_HOST || kp_fence_now(kp_thread_known(), inside);
}

/* The calls around a trial do not count, since it changes their time. They wait until it settles.
 */
static bool begin_trial(kp_problem *problem, size_t context, const kp_node *node) {
  const kp_node *inside = kp_kind_is_kernel(node->kind) ? node->parent : node;
  if (open_trials == MAX_OPEN_CONTEXTS || !wait_for_devices(inside)) {
    return false;
  }
  for (uint32_t i = 0; i < open_trials; i++) {
    trials[i].is_disturbed = true;
  }
  trials[open_trials++] =
      (trial){problem, context, problem->search.trial_count, kp_clock_ns(CLOCK_MONOTONIC), false};
  return true;
}

static void end_trial(const trial *ended) {
  kp_problem *problem = ended->problem;
  if (ended->is_disturbed || problem->has_own_goal ||
      problem->search.trial_count != ended->trial_count || !wait_for_devices(current_node())) {
    return;
  }
  kp_problem_record(problem, kp_clock_ns(CLOCK_MONOTONIC) - ended->start_ns);
  has_unstored_choice |= problem->search.phase == KP_SETTLED;
}

/* So that a job which is killed keeps its choices. One rank of each host is enough for that. */
static void store_if_due(void) {
  if (!has_unstored_choice || open_trials > 0 || !kp_self()->first_on_host) {
    return;
  }
  uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
  if (now >= next_store_ns) {
    next_store_ns = now + STORE_INTERVAL;
    has_unstored_choice = !kp_problems_store(false);
  }
}

void kp_tuner_step_aside(void) {
  if (!atomic_exchange(&is_aside, true)) {
    kp_caller_state caller = kp_caller_state_save();
    kp_options_warn("KPMPI_TUNE=%s is not used, since a chained tool does the tuning",
                    kp_options.tune);
    kp_caller_state_restore(&caller);
  }
}

void kp_tuner_note_version(const char *version) {
  kp_caller_state caller;
  if (enter(&caller)) {
    kp_tuned_kernels_note_version(version);
    leave(&caller);
  }
}

void kp_tuner_declare_input(const char *name, size_t id, const kp_kokkos_variable *info) {
  kp_caller_state caller;
  if (info && enter(&caller)) {
    kokkos_has_tuning = true;
    kp_variable_declare(name, id, info);
    leave(&caller);
  }
}

static bool is_open_trial(const kp_problem *problem) {
  return open_trials > 0 && trials[open_trials - 1].problem == problem;
}

/* Decides for a kernel that is about to run, and begins its trial if that is of the default. */
static bool shows_hook_to(const kp_node *node, size_t context) {
  const kp_tuned_kernel *kernel = kp_tuned_kernel_of(node->label);
  if (!kernel || kernel->is_left_alone) {
    return false;
  }
  kp_problem *problem = kernel->has_context ? NULL : kernel->problem;
  if (!problem) {
    return true;
  }
  bool is_settled = problem->search.phase == KP_SETTLED;
  if (kp_search_next(&problem->search) != KP_DEFAULT_POINT) {
    return true;
  }
  if (is_settled) {
    kp_problem_count_use(problem);
  } else if (!is_open_trial(problem)) {
    begin_trial(problem, context, node);
  }
  return false;
}

bool kp_tuner_declare_output(const char *name, size_t id, const kp_kokkos_variable *info) {
  kp_caller_state caller;
  if (!info || !enter(&caller)) {
    return false;
  }
  kokkos_has_tuning = true;
  kp_variable_declare(name, id, info);
  const kp_node *node = current_node();
  bool shows_hook = true;
  if (node && kp_kind_is_kernel(node->kind)) {
    had_subject = true;
    const kp_tuned_kernel *kernel = kp_tuned_kernel_declare(node->label, name);
    bool tries_default = kernel && open_trials > 0 && is_open_trial(kernel->problem);
    shows_hook = kernel && !kernel->is_left_alone && !tries_default;
    state_of(latest_context)->shows_hook = shows_hook;
  } else if (kp_is_recording() && !node) {
    shows_hook = false;
  }
  leave(&caller);
  return shows_hook;
}

bool kp_tuner_begin_context(size_t context) {
  kp_caller_state caller;
  if (!enter(&caller)) {
    return false;
  }
  /* Kokkos uses a number again only when the contexts from it on are over. */
  while (open_trials > 0 && trials[open_trials - 1].context >= context) {
    open_trials--;
  }
  const kp_node *node = current_node();
  bool shows_hook = node && (!kp_kind_is_kernel(node->kind) || shows_hook_to(node, context));
  latest_context = context;
  /* After a kernel that has nothing to tune, the program may ask for values of its own. */
  bool is_untunable = node && !kp_tuned_kernel_of(node->label);
  *state_of(context) = (context_state){.shows_hook = shows_hook || is_untunable};
  leave(&caller);
  return shows_hook;
}

bool kp_tuner_end_context(size_t context) {
  kp_caller_state caller;
  if (!enter(&caller)) {
    return false;
  }
  while (open_trials > 0 && trials[open_trials - 1].context >= context) {
    if (trials[--open_trials].context == context) {
      end_trial(&trials[open_trials]);
    }
  }
  store_if_due();
  context_state *state = state_of(context);
  *state = (context_state){.shows_hook = state->shows_hook};
  bool shows_hook = state->shows_hook;
  leave(&caller);
  return shows_hook;
}

static void leave_to_program(kp_problem *problem) {
  static atomic_bool warned;
  problem->has_own_goal = true;
  kp_fact_limit(&warned, NULL, "tuning-goal",
                "kpmpi tunes only for time, so variables with a goal of their own keep their "
                "defaults");
}

void kp_tuner_declare_goal(size_t context) {
  kp_caller_state caller;
  if (enter(&caller)) {
    state_of(context)->has_own_goal = true;
    if (state_of(context)->problem) {
      leave_to_program(state_of(context)->problem);
    }
    leave(&caller);
  }
}

/* The point for this call, which is timed if the search needs that. A kernel that asks for values
 * has given up Kokkos's default already. */
static uint32_t choose_point(kp_problem *problem, size_t context,
                             const kp_tuning_request *request) {
  uint32_t point = kp_search_next(&problem->search);
  if (request->kernel && point == KP_DEFAULT_POINT) {
    return kp_search_best_guess(&problem->search);
  }
  if (problem->search.phase == KP_SETTLED) {
    kp_problem_count_use(problem);
  } else if (!begin_trial(problem, context, request->node)) {
    bool takes_default = !request->kernel && !problem->search.is_confirming;
    point = takes_default ? KP_DEFAULT_POINT : kp_search_best_guess(&problem->search);
  }
  return point;
}

static void answer(size_t context, kp_tuning_request *request) {
  kp_tuned_kernel *kernel = NULL;
  if (kp_kind_is_kernel(request->node->kind)) {
    kernel = kp_tuned_kernel_of(request->node->label);
  }
  if (kernel) {
    /* Inputs are seen only in a request, so a call that makes none cannot be told by context. */
    kernel->has_context |= kp_request_has_context(request);
    request->kernel = request->node->label;
    request->has_default = !kernel->has_context;
  }
  kp_problem *problem = kp_problem_of(request);
  if (kernel) {
    kernel->problem = problem;
    kernel->is_left_alone |= !problem;
  }
  state_of(context)->problem = problem;
  if (problem && state_of(context)->has_own_goal) {
    leave_to_program(problem);
  }
  if (problem && !problem->has_own_goal) {
    kp_problem_answer(problem, choose_point(problem, context, request), request);
  }
}

void kp_tuner_request_values(size_t context, size_t input_count, const kp_kokkos_value *inputs,
                             size_t output_count, kp_kokkos_value *outputs) {
  kp_caller_state caller;
  const kp_node *node = current_node();
  if (node && outputs && enter(&caller)) {
    had_subject = true;
    answer(context, &(kp_tuning_request){.node = node,
                                         .has_default = true,
                                         .inputs = inputs,
                                         .input_count = input_count,
                                         .outputs = outputs,
                                         .output_count = output_count});
    leave(&caller);
  }
}

static void start(void) {
  if (*kp_options.tune && !is_aside) {
    kp_problems_start();
  }
}

static void finish(void) {
  if (!*kp_options.tune || is_aside || !kp_lock_within(&lock, FINISH_WAIT_MS)) {
    return;
  }
  if (had_subject) {
    kp_problems_store(true);
  } else if (kokkos_has_tuning) {
    kp_say_once("there was nothing to tune on rank 0; for team sizes and tiles, set "
                "KOKKOS_TUNE_INTERNALS=1");
  } else {
    kp_say_once("there was nothing to tune: Kokkos must be built with Kokkos_ENABLE_TUNING=ON, "
                "and load kpmpi through KOKKOS_TOOLS_LIBS");
  }
  kp_lock_drop(&lock);
}

const kp_module kp_module_tuning = {.start = start, .finish = finish};
