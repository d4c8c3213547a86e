/* The hooks that start and end the tool. */
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/hooks/enter.h"
#include "libkpmpi/hooks/tuning.h"
#include "libkpmpi/record/fence.h"
#include "libkpmpi/record/metadata.h"

void kokkosp_init_library(int sequence, uint64_t version, uint32_t device_count, void *devices) {
  (void)sequence;
  if (kp_lifecycle_init(KP_BY_KOKKOS)) {
    kp_chain_init(version, device_count, devices);
    kp_tuning_hooks_update();
  }
}

void kokkosp_request_tool_settings(uint32_t count, kp_kokkos_settings *settings) {
  if (count > 0 && settings) {
    settings->requires_global_fencing = false;
  }
}

void kokkosp_provide_tool_programming_interface(uint32_t count, kp_kokkos_actions actions) {
  if (count > 0) {
    kp_caller_state caller = kp_caller_state_save();
    kp_fence_provide(actions.fence);
    kp_caller_state_restore(&caller);
  }
}

void kokkosp_parse_args(int argc, char **argv) {
  char *words[KP_MAX_ARGUMENTS + 1];
  int count = 0;
  for (; count < argc && count < KP_MAX_ARGUMENTS && argv[count]; count++) {
    words[count] = argv[count];
  }
  kp_caller_state caller = kp_caller_state_save();
  count = kp_lifecycle_arguments(count, words);
  if (count > 0 && !kp_chain_is_on() && !*kp_options.chain) {
    kp_options_warn_of_unknown(count, words);
  }
  kp_caller_state_restore(&caller);
  words[count] = NULL;
  kp_chain_arguments(count, words);
  kp_tuning_hooks_update();
}

void kokkosp_print_help(char *program) {
  kp_caller_state caller = kp_caller_state_save();
  kp_lifecycle_help();
  kp_caller_state_restore(&caller);
  KP_CHAIN_FORWARD(print_help, program);
}

void kokkosp_declare_metadata(const char *key, const char *value) {
  if (kp_hook_enter()) {
    kp_caller_state caller = kp_caller_state_save();
    kp_metadata_store(kp_or_empty(key), kp_or_empty(value));
    kp_caller_state_restore(&caller);
    kp_tuning_hooks_note_metadata(kp_or_empty(key), kp_or_empty(value));
  }
  KP_CHAIN_FORWARD(declare_metadata, key, value);
}

void kokkosp_finalize_library(void) {
  if (kp_lifecycle_is_last_kokkos()) {
    kp_lifecycle_finalize();
    kp_chain_finalize();
  } else {
    /* The fence may be that of the Kokkos that is going. */
    kp_fence_provide(NULL);
  }
}
