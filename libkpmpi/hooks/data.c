/* The hooks of allocations and sections, and those that are only handed on to chained tools. */
#include <errno.h>

#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/hooks/enter.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/sections.h"

static inline kp_thread *enter(void) {
  kp_thread *thread = kp_thread_fast();
  if (!thread) {
    thread = kp_thread_if(KP_WATCHED);
  }
  return thread ? thread : kp_hook_enter();
}

void kokkosp_allocate_data(kp_kokkos_space space, const char *label, const void *pointer,
                           uint64_t bytes) {
  kp_thread *thread = enter();
  if (thread) {
    kp_memory_allocate(thread, space.name, kp_or_empty(label), pointer, bytes);
  }
  KP_CHAIN_FORWARD(allocate_data, space, label, pointer, bytes);
}

void kokkosp_deallocate_data(kp_kokkos_space space, const char *label, const void *pointer,
                             uint64_t bytes) {
  kp_thread *thread = enter();
  if (thread) {
    kp_memory_free(thread, space.name, kp_or_empty(label), pointer, bytes);
  }
  KP_CHAIN_FORWARD(deallocate_data, space, label, pointer, bytes);
}

void kokkosp_create_profile_section(const char *label, uint32_t *id) {
  int saved = errno;
  *id = enter() ? kp_section_create(kp_or_empty(label)) : 0;
  kp_chain_create_section(kp_or_empty(label), *id);
  errno = saved;
}

static void use_section(void (*use)(kp_thread *, uint32_t), uint32_t id) {
  kp_thread *thread = enter();
  if (thread) {
    use(thread, id);
  }
}

void kokkosp_start_profile_section(uint32_t id) {
  kp_chain_use_section(KP_CHAIN_SECTION_START, id);
  use_section(kp_section_start, id);
}

void kokkosp_stop_profile_section(uint32_t id) {
  use_section(kp_section_stop, id);
  kp_chain_use_section(KP_CHAIN_SECTION_STOP, id);
}

void kokkosp_destroy_profile_section(uint32_t id) {
  kp_chain_use_section(KP_CHAIN_SECTION_DESTROY, id);
  use_section(kp_section_destroy, id);
}

void kokkosp_dual_view_sync(const char *label, const void *pointer, bool to_device) {
  KP_CHAIN_FORWARD(dual_view_sync, label, pointer, to_device);
}

void kokkosp_dual_view_modify(const char *label, const void *pointer, bool on_device) {
  KP_CHAIN_FORWARD(dual_view_modify, label, pointer, on_device);
}
