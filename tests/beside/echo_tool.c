/* A Kokkos tool that prints each hook that it gets. A kernel named "slow" costs it 300 ms. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libkpmpi/hooks/kokkos_abi.h"

#define ECHO(...) (printf(TOOL " " __VA_ARGS__), puts(""))

static uint32_t next_id = FIRST_ID;

void kokkosp_init_library(int sequence, uint64_t version, uint32_t device_count, void *devices) {
  (void)device_count;
  (void)devices;
  static char buffer[1 << 16];
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
  ECHO("init %d %" PRIu64, sequence, version);
}

void kokkosp_finalize_library(void) { ECHO("finalize"); }

void kokkosp_request_tool_settings(uint32_t count, kp_kokkos_settings *settings) {
  settings->requires_global_fencing = count > 0 && WANTS_FENCES;
}

void kokkosp_parse_args(int argc, char **argv) { ECHO("args %d %s", argc, argv[argc - 1]); }

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  *id = next_id++;
  ECHO("begin %s %u", label, device);
  if (strcmp(label, "slow") == 0) {
    usleep(300000);
  }
}

void kokkosp_end_parallel_for(uint64_t id) { ECHO("end %" PRIu64, id); }
void kokkosp_push_profile_region(const char *label) { ECHO("push %s", label); }
void kokkosp_pop_profile_region(void) { ECHO("pop"); }
void kokkosp_profile_event(const char *label) { ECHO("mark %s", label); }
void kokkosp_declare_metadata(const char *key, const char *value) {
  ECHO("meta %s %s", key, value);
}

void kokkosp_allocate_data(kp_kokkos_space space, const char *label, const void *pointer,
                           uint64_t bytes) {
  ECHO("alloc %s %s %p %" PRIu64, space.name, label, pointer, bytes);
}

void kokkosp_begin_deep_copy(kp_kokkos_space to_space, const char *to_label, const void *to,
                             kp_kokkos_space from_space, const char *from_label, const void *from,
                             uint64_t bytes) {
  (void)to;
  (void)from;
  ECHO("copy %s %s %s %s %" PRIu64, from_space.name, from_label, to_space.name, to_label, bytes);
}

void kokkosp_end_deep_copy(void) { ECHO("end-copy"); }

void kokkosp_create_profile_section(const char *label, uint32_t *id) {
  *id = next_id++;
  ECHO("section %s", label);
}

void kokkosp_start_profile_section(uint32_t id) { ECHO("start %u", id); }
void kokkosp_stop_profile_section(uint32_t id) { ECHO("stop %u", id); }
void kokkosp_begin_context(size_t context) { ECHO("context %zu", context); }

void kokkosp_end_context(size_t context, kp_kokkos_value value) {
  ECHO("end-context %zu %zu %" PRId64, context, value.type_id, value.value.integer);
}

void kokkosp_declare_optimization_goal(size_t context, kp_kokkos_goal goal) {
  ECHO("goal %zu %zu %d", context, goal.type_id, goal.direction);
}

void kokkosp_request_values(size_t context, size_t input_count, const void *inputs,
                            size_t output_count, void *outputs) {
  (void)inputs;
  (void)outputs;
  ECHO("values %zu %zu %zu", context, input_count, output_count);
}
