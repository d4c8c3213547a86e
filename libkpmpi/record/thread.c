#include "libkpmpi/record/thread.h"

#include <errno.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/core/signal_stack.h"

/* How many ended threads may keep their state while a kernel of theirs waits to be ended elsewhere.
 */
enum { MAX_WAITING = 64 };

kp_thread_slot kp_thread_slots[1 << KP_THREAD_SLOT_BITS];
kp_thread kp_main_state;
_Atomic uintptr_t kp_main_identity;

static kp_lock lock;
static kp_pool pool; /* of pointers */
static pthread_key_t key;
static void (*close_open_calls)(kp_thread *thread, uint64_t now);
static _Atomic uint32_t shared_reasons = KP_NOT_RECORDING;

uint32_t kp_thread_count(void) { return kp_pool_count(&pool); }

kp_thread *kp_thread_at(uint32_t number) {
  return *(kp_thread **)kp_pool_at(&pool, number, sizeof(void *));
}

bool kp_on_main_thread(void) { return KP_LOAD(kp_main_identity) == kp_thread_identity(); }

void kp_thread_set_slow_path(kp_thread *thread, uint32_t reasons, bool on) {
  if (on) {
    atomic_fetch_or(&thread->slow_reasons, reasons);
  } else {
    atomic_fetch_and(&thread->slow_reasons, ~reasons);
  }
}

/* Takes no lock, since a forked child calls it. A thread that starts meanwhile reads the shared
 * reasons after it is published, so it gets them one way or the other. */
void kp_threads_set_slow_path(uint32_t reasons, bool on) {
  if (on) {
    atomic_fetch_or(&shared_reasons, reasons);
  } else {
    atomic_fetch_and(&shared_reasons, ~reasons);
  }
  for (uint32_t number = 0; number < kp_thread_count(); number++) {
    kp_thread_set_slow_path(kp_thread_at(number), reasons, on);
  }
}

kp_thread *kp_thread_known(void) {
  uintptr_t identity = kp_thread_identity();
  const kp_thread_slot *slot = kp_thread_slot_of(identity);
  if (KP_LOAD(slot->owner) == identity) {
    return slot->thread;
  }
  return kp_thread_count() ? pthread_getspecific(key) : NULL;
}

static kp_thread *add_state(void) {
  kp_thread **entry = kp_pool_next(&pool, sizeof(void *));
  kp_thread *thread =
      entry && kp_thread_count() ? kp_keep(sizeof *thread, _Alignof(kp_thread)) : &kp_main_state;
  if (!entry || !thread) {
    return NULL;
  }
  thread->number = kp_thread_count();
  thread->base = kp_node_add_base(thread, thread->number == 0);
  if (!thread->base) {
    return NULL;
  }
  KP_STORE(thread->top, thread->base);
  *entry = thread;
  kp_pool_publish(&pool);
  kp_thread_set_slow_path(thread, atomic_fetch_or(&shared_reasons, 0), true);
  return thread;
}

static bool waits_for_an_end(const kp_thread *thread) {
  const kp_node *top = KP_LOAD(thread->top);
  return top->kind != KP_KIND_REGION && !KP_LOAD(top->ended);
}

static kp_thread *take_state(void) {
  uint32_t waiting = 0;
  for (uint32_t number = 1; number < kp_thread_count(); number++) {
    kp_thread *thread = kp_thread_at(number);
    if (!thread->in_use && (!waits_for_an_end(thread) || ++waiting > MAX_WAITING)) {
      return thread;
    }
  }
  return add_state();
}

static void set_in_use(kp_thread *thread, bool in_use) {
  kp_lock_take(&lock);
  thread->in_use = in_use;
  kp_lock_drop(&lock);
}

static void leave_state(void *state) {
  kp_thread *thread = state;
  if (thread->number == 0 || kp_in_forked_child()) {
    return;
  }
  if (kp_is_recording() && !waits_for_an_end(thread)) {
    close_open_calls(thread, kp_ticks());
  }
  kp_thread_slot *slot = kp_thread_slot_of(kp_thread_identity());
  if (KP_LOAD(slot->owner) == kp_thread_identity()) {
    atomic_store(&slot->owner, 0);
  }
  set_in_use(thread, false);
}

static kp_thread *enter_state(void) {
  kp_lock_take(&lock);
  kp_thread *thread = take_state();
  if (thread) {
    thread->in_use = true;
  }
  kp_lock_drop(&lock);
  if (!thread) {
    return NULL;
  }
  if (pthread_setspecific(key, thread) != 0) {
    set_in_use(thread, false);
    return NULL;
  }
  kp_thread_slot *slot = kp_thread_slot_of(kp_thread_identity());
  uintptr_t nobody = 0;
  /* The slot is reserved first, so that a signal handler never finds it ours but empty. */
  if (atomic_compare_exchange_strong(&slot->owner, &nobody, 1)) {
    slot->thread = thread;
    atomic_store(&slot->owner, kp_thread_identity());
  }
  if (thread->number) {
    close_open_calls(thread, kp_ticks());
    KP_ADD(thread->base->calls, 1);
  }
  kp_signal_stack_lend();
  return thread;
}

kp_thread *kp_thread_current(void) {
  kp_thread *thread = kp_thread_known();
  if (!thread) {
    int saved = errno;
    thread = enter_state();
    errno = saved;
  }
  return thread;
}

bool kp_threads_start(void (*unwind)(kp_thread *thread, uint64_t now)) {
  close_open_calls = unwind;
  if (pthread_key_create(&key, leave_state) != 0 || !enter_state()) {
    return false;
  }
  KP_STORE(kp_main_identity, kp_thread_identity());
  return true;
}
