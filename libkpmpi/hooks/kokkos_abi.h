/* The C interface that Kokkos 3.4 and later call in a tool, declared here so that the library
 * builds without Kokkos. */
#ifndef KP_KOKKOS_ABI_H
#define KP_KOKKOS_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libkpmpi/modules/tuning/kokkos_types.h"

typedef struct {
  char name[64];
} kp_kokkos_space;

typedef struct {
  void (*fence)(uint32_t device);
  void (*reserved[31])(void);
} kp_kokkos_actions;

typedef struct {
  bool requires_global_fencing;
  bool reserved[255];
} kp_kokkos_settings;

/* X(name, parameters): each is the function kokkosp_<name>, and returns nothing. */
#define KP_KOKKOS_HOOKS(X)                                                                         \
  X(init_library, (int sequence, uint64_t version, uint32_t device_count, void *devices))          \
  X(finalize_library, (void))                                                                      \
  X(request_tool_settings, (uint32_t count, kp_kokkos_settings * settings))                        \
  X(provide_tool_programming_interface, (uint32_t count, kp_kokkos_actions actions))               \
  X(parse_args, (int argc, char **argv))                                                           \
  X(print_help, (char *program))                                                                   \
  X(declare_metadata, (const char *key, const char *value))                                        \
  X(begin_parallel_for, (const char *label, uint32_t device, uint64_t *id))                        \
  X(begin_parallel_reduce, (const char *label, uint32_t device, uint64_t *id))                     \
  X(begin_parallel_scan, (const char *label, uint32_t device, uint64_t *id))                       \
  X(begin_single, (const char *label, uint32_t device, uint64_t *id))                              \
  X(begin_fence, (const char *label, uint32_t device, uint64_t *id))                               \
  X(end_parallel_for, (uint64_t id))                                                               \
  X(end_parallel_reduce, (uint64_t id))                                                            \
  X(end_parallel_scan, (uint64_t id))                                                              \
  X(end_single, (uint64_t id))                                                                     \
  X(end_fence, (uint64_t id))                                                                      \
  X(push_profile_region, (const char *label))                                                      \
  X(pop_profile_region, (void))                                                                    \
  X(begin_deep_copy,                                                                               \
    (kp_kokkos_space to_space, const char *to_label, const void *to, kp_kokkos_space from_space,   \
     const char *from_label, const void *from, uint64_t bytes))                                    \
  X(end_deep_copy, (void))                                                                         \
  X(profile_event, (const char *label))                                                            \
  X(allocate_data,                                                                                 \
    (kp_kokkos_space space, const char *label, const void *pointer, uint64_t bytes))               \
  X(deallocate_data,                                                                               \
    (kp_kokkos_space space, const char *label, const void *pointer, uint64_t bytes))               \
  X(create_profile_section, (const char *label, uint32_t *id))                                     \
  X(start_profile_section, (uint32_t id))                                                          \
  X(stop_profile_section, (uint32_t id))                                                           \
  X(destroy_profile_section, (uint32_t id))                                                        \
  X(dual_view_sync, (const char *label, const void *pointer, bool to_device))                      \
  X(dual_view_modify, (const char *label, const void *pointer, bool on_device))                    \
  X(declare_input_type, (const char *name, size_t id, void *info))                                 \
  X(declare_output_type, (const char *name, size_t id, void *info))                                \
  X(request_values,                                                                                \
    (size_t context, size_t input_count, const void *inputs, size_t output_count, void *outputs))  \
  X(begin_context, (size_t context))                                                               \
  X(end_context, (size_t context, kp_kokkos_value value))                                          \
  X(declare_optimization_goal, (size_t context, kp_kokkos_goal goal))

/* A tool's hooks; NULL where it has none. */
typedef struct {
#define KP_HOOK_POINTER(name, parameters)                                                          \
  void(*name) parameters; // NOLINT(bugprone-macro-parentheses)
  KP_KOKKOS_HOOKS(KP_HOOK_POINTER)
#undef KP_HOOK_POINTER
} kp_kokkos_hooks;

#define KP_HOOK_PROTOTYPE(name, parameters)                                                        \
  __attribute__((visibility("default"))) void kokkosp_##name parameters;
KP_KOKKOS_HOOKS(KP_HOOK_PROTOTYPE)
#undef KP_HOOK_PROTOTYPE

#endif
