/* The tuning hooks, which go to a chained tuner, else to TUNE, else nowhere.
 *
 * Kokkos takes any tool that has kokkosp_request_values for a tuner. With KOKKOS_TUNE_INTERNALS it
 * then drops its own team sizes and tiles, and an unanswered request gives it tiles of one element.
 * So this file takes that hook out of Kokkos's table of hooks whenever nobody is going to answer.
 */
#include "libkpmpi/hooks/tuning.h"

#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/hooks/enter.h"
#include "libkpmpi/modules/tuning/tuner.h"
#include "libkpmpi/rebind/variables.h"

static void **_Atomic request_slot;

static bool chain_tunes(void) {
  for (int i = 0; i < atomic_load(&kp_chained_count); i++) {
    if (kp_chained[i].request_values) {
      return true;
    }
  }
  return false;
}

/* A program that registers the hooks itself may call them before the options have been read. */
static bool is_tune_set(void) { return kp_options.tune && *kp_options.tune; }

static bool tunes_itself(void) { return is_tune_set() && !chain_tunes(); }

/* A callback that the program has put there itself stays. */
static void show_request_hook(bool is_shown) {
  void **slot = KP_LOAD(request_slot);
  void *hook = (void *)kokkosp_request_values;
  void *expected = is_shown ? NULL : hook;
  if (slot && __atomic_load_n(slot, __ATOMIC_RELAXED) == expected) {
    __atomic_store_n(slot, is_shown ? hook : NULL, __ATOMIC_RELAXED);
  }
}

void kp_tuning_hooks_update(void) {
  if (is_tune_set() && chain_tunes()) {
    kp_tuner_step_aside();
  }
  show_request_hook(is_tune_set() || chain_tunes());
}

void kp_tuning_hooks_note_metadata(const char *key, const char *value) {
  if (tunes_itself() && strcmp(key, "Kokkos Version") == 0) {
    kp_tuner_note_version(value);
  }
}

/* Kokkos's table is a static variable, and has these three hooks in a row. */
static void find_slot_in(const kp_object *object, void *kokkos_code) {
  void *const hooks[] = {(void *)kokkosp_request_values, (void *)kokkosp_begin_context,
                         (void *)kokkosp_end_context};
  if (kp_object_holds(object, kokkos_code)) {
    void **slot = kp_find_variables(object, hooks, sizeof hooks / sizeof *hooks);
    if (slot) {
      request_slot = slot;
    }
  }
}

/* A Kokkos that has tuning declares this input as it starts, and no other Kokkos calls the hook.
 * That is before it passes the arguments, so declarations do not start recording. */
void kokkosp_declare_input_type(const char *name, size_t id, void *info) {
  if (name && strcmp(name, "kokkos.kernel_name") == 0) {
    kp_caller_state caller = kp_caller_state_save();
    kp_each_object(0, find_slot_in, __builtin_return_address(0));
    kp_caller_state_restore(&caller);
    kp_tuning_hooks_update();
  }
  if (tunes_itself()) {
    kp_tuner_declare_input(kp_or_empty(name), id, info);
  }
  KP_CHAIN_FORWARD(declare_input_type, name, id, info);
}

void kokkosp_declare_output_type(const char *name, size_t id, void *info) {
  if (tunes_itself()) {
    show_request_hook(kp_tuner_declare_output(kp_or_empty(name), id, info));
  }
  KP_CHAIN_FORWARD(declare_output_type, name, id, info);
}

void kokkosp_begin_context(size_t context) {
  if (tunes_itself()) {
    kp_hook_enter();
    show_request_hook(kp_tuner_begin_context(context));
  }
  KP_CHAIN_FORWARD(begin_context, context);
}

void kokkosp_request_values(size_t context, size_t input_count, const void *inputs,
                            size_t output_count, void *outputs) {
  if (tunes_itself()) {
    kp_hook_enter();
    kp_tuner_request_values(context, input_count, inputs, output_count, outputs);
  }
  KP_CHAIN_FORWARD(request_values, context, input_count, inputs, output_count, outputs);
}

void kokkosp_declare_optimization_goal(size_t context, kp_kokkos_goal goal) {
  if (tunes_itself()) {
    kp_tuner_declare_goal(context);
  }
  KP_CHAIN_FORWARD(declare_optimization_goal, context, goal);
}

void kokkosp_end_context(size_t context, kp_kokkos_value value) {
  if (tunes_itself()) {
    show_request_hook(kp_tuner_end_context(context));
  }
  KP_CHAIN_FORWARD(end_context, context, value);
}
