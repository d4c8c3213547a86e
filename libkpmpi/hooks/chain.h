/* CHAIN: other Kokkos tools that get every hook too. Each has its own kernel and section ids and
 * the fences that it asks for. They are called outside the time of the call that a hook is about.
 */
#ifndef KP_CHAIN_H
#define KP_CHAIN_H

#include "libkpmpi/hooks/kokkos_abi.h"
#include "libkpmpi/record/thread.h"

enum { KP_MAX_CHAINED = 8 };

extern __attribute__((visibility("hidden"))) kp_kokkos_hooks kp_chained[KP_MAX_CHAINED];
extern __attribute__((visibility("hidden"))) _Atomic int kp_chained_count;

static inline bool kp_chain_is_on(void) { return KP_LOAD(kp_chained_count) > 0; }

/* Calls the hook of each tool that has it. The arguments may use `tool_`, the tool's number. */
#define KP_CHAIN_FORWARD(hook, ...)                                                                \
  for (int tool_ = 0; tool_ < atomic_load(&kp_chained_count); tool_++) {                           \
    if (kp_chained[tool_].hook) {                                                                  \
      kp_chained[tool_].hook(__VA_ARGS__);                                                         \
    }                                                                                              \
  }

/* Loads and initialises the tools of CHAIN, and those after this one in KOKKOS_TOOLS_LIBS. */
void kp_chain_init(uint64_t version, uint32_t device_count, void *devices);

/* Loads any tools that the arguments added, and hands all of them the `count` words, which end with
 * NULL. */
void kp_chain_arguments(int count, char **words);

/* Finalizes each tool. No hook is forwarded afterwards. */
void kp_chain_finalize(void);

/* A kernel or fence, for this tool and the others. `thread` is NULL if it is not recorded. */
uint64_t kp_chain_begin(kp_thread *thread, kp_kind kind, const char *label, uint32_t device);
void kp_chain_end(kp_thread *thread, uint64_t id);

/* Around a region or copy: each says whether the hook is to be forwarded, and then has fenced. */
bool kp_chain_enter(kp_thread *thread, kp_kind kind, const char *label);
bool kp_chain_leave(kp_thread *thread, kp_kind kind);

typedef enum {
  KP_CHAIN_SECTION_START,
  KP_CHAIN_SECTION_STOP,
  KP_CHAIN_SECTION_DESTROY
} kp_chain_section_use;

/* `id` is kpmpi's own for the section; each tool is called with the one that it chose. */
void kp_chain_create_section(const char *label, uint32_t id);
void kp_chain_use_section(kp_chain_section_use use, uint32_t id);

/* Whether any of them asked for Kokkos's global fences. */
bool kp_chain_wants_fences(void);

#endif
