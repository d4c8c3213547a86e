/* Handing calls and sections on to the chained tools, each under its own ids. */
#include "libkpmpi/base/pool.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/record/fence.h"
#include "libkpmpi/record/label_filter.h"
#include "libkpmpi/record/stack.h"

#define CALL_TAG (UINT64_C(0x6b63) << 32)

/* What Kokkos's one id for a kernel stands for. */
typedef struct {
  uint64_t own;
  uint64_t ids[KP_MAX_CHAINED];
  kp_kind kind; /* KP_KIND_ROOT while the entry is free */
  uint32_t next_free;
} chained_call;

typedef struct {
  uint32_t ids[KP_MAX_CHAINED];
  bool forwarded;
} chained_section;

static kp_lock lock;
static kp_pool calls;
static uint32_t first_free = KP_NONE;
static kp_pool sections;

static void fence_if_wanted(kp_thread *thread) {
  if (kp_chain_wants_fences() && thread) {
    kp_fence_now(thread, KP_LOAD(thread->top));
  }
}

static chained_call *take_call(uint32_t *index) {
  kp_lock_take(&lock);
  chained_call *call = NULL;
  if (first_free != KP_NONE) {
    *index = first_free;
    call = kp_pool_at(&calls, first_free, sizeof *call);
    first_free = call->next_free;
  } else if ((call = kp_pool_next(&calls, sizeof *call))) {
    *index = kp_pool_count(&calls);
    kp_pool_publish(&calls);
  }
  kp_lock_drop(&lock);
  return call;
}

/* Copies the entry out and frees it; false if the id names none. */
static bool give_call(uint64_t id, chained_call *copy) {
  uint32_t index = (uint32_t)id;
  if (id != (CALL_TAG | index) || index >= kp_pool_count(&calls)) {
    return false;
  }
  chained_call *call = kp_pool_at(&calls, index, sizeof *call);
  kp_lock_take(&lock);
  *copy = *call;
  if (call->kind != KP_KIND_ROOT) {
    call->kind = KP_KIND_ROOT;
    call->next_free = first_free;
    first_free = index;
  }
  kp_lock_drop(&lock);
  return copy->kind != KP_KIND_ROOT;
}

#define HOOK_OF_KIND(tool, kind, prefix)                                                           \
  ((kind) == KP_KIND_FOR      ? (tool).prefix##_parallel_for                                       \
   : (kind) == KP_KIND_REDUCE ? (tool).prefix##_parallel_reduce                                    \
   : (kind) == KP_KIND_SCAN   ? (tool).prefix##_parallel_scan                                      \
   : (kind) == KP_KIND_SINGLE ? (tool).prefix##_single                                             \
                              : (tool).prefix##_fence)

uint64_t kp_chain_begin(kp_thread *thread, kp_kind kind, const char *label, uint32_t device) {
  if (!thread) {
    return 0;
  }
  uint32_t index = 0;
  chained_call *call = kp_stack_would_select(thread, kind, label) ? take_call(&index) : NULL;
  if (call && kind != KP_KIND_FENCE) {
    fence_if_wanted(thread);
  }
  for (int i = 0; call && i < KP_LOAD(kp_chained_count); i++) {
    void (*begin)(const char *, uint32_t, uint64_t *) = HOOK_OF_KIND(kp_chained[i], kind, begin);
    call->ids[i] = 0;
    if (begin) {
      begin(label, device, &call->ids[i]);
    }
  }
  uint64_t own = kp_stack_begin(thread, kind, label, device, 0);
  if (!call) {
    return own;
  }
  call->own = own;
  call->kind = kind;
  return CALL_TAG | index;
}

void kp_chain_end(kp_thread *thread, uint64_t id) {
  chained_call call;
  bool forwarded = give_call(id, &call);
  if (thread) {
    kp_stack_end(thread, forwarded ? call.own : id, 0);
  }
  if (forwarded && call.kind != KP_KIND_FENCE) {
    fence_if_wanted(thread);
  }
  for (int i = 0; forwarded && i < KP_LOAD(kp_chained_count); i++) {
    void (*end)(uint64_t) = HOOK_OF_KIND(kp_chained[i], call.kind, end);
    if (end) {
      end(call.ids[i]);
    }
  }
}

/* All beneath a forwarded call is forwarded, so those that are not come first on a stack. */
bool kp_chain_enter(kp_thread *thread, kp_kind kind, const char *label) {
  struct kp_chain_depth *depth = &thread->chain_depth[kind == KP_KIND_COPY];
  if (depth->forwarded == 0 && !kp_stack_would_select(thread, kind, label)) {
    depth->held_back++;
    return false;
  }
  depth->forwarded++;
  fence_if_wanted(thread);
  return true;
}

/* A pop too many is not passed on, since other tools abort on it. A copy may end on another thread.
 */
bool kp_chain_leave(kp_thread *thread, kp_kind kind) {
  struct kp_chain_depth *depth = &thread->chain_depth[kind == KP_KIND_COPY];
  if (depth->forwarded > 0) {
    depth->forwarded--;
  } else if (depth->held_back > 0) {
    depth->held_back--;
    return false;
  } else if (kind == KP_KIND_REGION) {
    return false;
  }
  fence_if_wanted(thread);
  return true;
}

void kp_chain_create_section(const char *label, uint32_t id) {
  if (!kp_chain_is_on() || id == 0) {
    return;
  }
  kp_lock_take(&lock);
  while (kp_pool_count(&sections) <= id && kp_pool_next(&sections, sizeof(chained_section))) {
    kp_pool_publish(&sections);
  }
  kp_lock_drop(&lock);
  if (id < kp_pool_count(&sections)) {
    chained_section *section = kp_pool_at(&sections, id, sizeof *section);
    section->forwarded = kp_filter_matches(KP_KIND_REGION, label);
    if (section->forwarded) {
      KP_CHAIN_FORWARD(create_profile_section, label, &section->ids[tool_]);
    }
  }
}

void kp_chain_use_section(kp_chain_section_use use, uint32_t id) {
  chained_section *section =
      id < kp_pool_count(&sections) ? kp_pool_at(&sections, id, sizeof *section) : NULL;
  if (!section || !section->forwarded) {
    return;
  }
  if (use == KP_CHAIN_SECTION_DESTROY) {
    KP_CHAIN_FORWARD(destroy_profile_section, section->ids[tool_]);
    section->forwarded = false;
    return;
  }
  fence_if_wanted(kp_thread_known());
  if (use == KP_CHAIN_SECTION_START) {
    KP_CHAIN_FORWARD(start_profile_section, section->ids[tool_]);
  } else {
    KP_CHAIN_FORWARD(stop_profile_section, section->ids[tool_]);
  }
}
