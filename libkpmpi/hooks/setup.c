/* The hooks that start and end the tool. */
#include <errno.h>

#include "libkpmpi/core/options.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/hooks/enter.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/fence.h"

void kokkosp_init_library(int sequence, uint64_t version, uint32_t device_count, void *devices) {
  (void)sequence;
  int saved = errno;
  if (kp_lifecycle_init(KP_BY_KOKKOS)) {
    kp_chain_init(version, device_count, devices);
  }
  errno = saved;
}

void kokkosp_request_tool_settings(uint32_t count, kp_kokkos_settings *settings) {
  if (count > 0 && settings) {
    settings->requires_global_fencing = false;
  }
}

void kokkosp_provide_tool_programming_interface(uint32_t count, kp_kokkos_actions actions) {
  if (count > 0) {
    kp_fence_provide(actions.fence);
  }
}

void kokkosp_parse_args(int argc, char **argv) {
  int saved = errno;
  char *words[KP_MAX_ARGUMENTS + 1];
  int count = 0;
  for (; count < argc && count < KP_MAX_ARGUMENTS && argv[count]; count++) {
    words[count] = argv[count];
  }
  count = kp_lifecycle_arguments(count, words);
  words[count] = NULL;
  kp_chain_arguments(count, words);
  if (count > 0 && !kp_chain_is_on() && !*kp_options.chain) {
    kp_options_warn_of_unknown(count, words);
  }
  errno = saved;
}

void kokkosp_print_help(char *program) {
  int saved = errno;
  kp_lifecycle_help();
  KP_CHAIN_FORWARD(print_help, program);
  errno = saved;
}

void kokkosp_declare_metadata(const char *key, const char *value) {
  if (kp_hook_enter()) {
    kp_fact_metadata(kp_or_empty(key), kp_or_empty(value));
  }
  KP_CHAIN_FORWARD(declare_metadata, key, value);
}

void kokkosp_finalize_library(void) {
  int saved = errno;
  kp_lifecycle_finalize();
  kp_chain_finalize();
  errno = saved;
}
