#include "libkpmpi/record/modules.h"

#include <errno.h>

#define KP_ENTRY(symbol) extern const kp_module symbol;
#include "modules.inc"
#undef KP_ENTRY

static const kp_module *const modules[] = {
#define KP_ENTRY(symbol) &(symbol),
#include "modules.inc"
#undef KP_ENTRY
};

enum { COUNT = sizeof modules / sizeof(void *) };
_Static_assert((int)COUNT <= (int)KP_MAX_MODULES, "each thread has a slot per module");

static _Atomic unsigned watching;

#define CALL_EACH(member, ...)                                                                     \
  do {                                                                                             \
    int saved = errno;                                                                             \
    for (int i = 0; i < COUNT; i++) {                                                              \
      if (modules[i]->member) {                                                                    \
        modules[i]->member(__VA_ARGS__);                                                           \
      }                                                                                            \
    }                                                                                              \
    errno = saved;                                                                                 \
  } while (0)

void kp_modules_start(void) { CALL_EACH(start, ); }
void kp_modules_finish(void) { CALL_EACH(finish, ); }
void kp_modules_flush(bool in_signal) { CALL_EACH(flush, in_signal); }
void kp_modules_poll(void) { CALL_EACH(poll, ); }
void kp_modules_node_added(kp_node *node) { CALL_EACH(node_added, node); }
void kp_modules_group_added(kp_group *group) { CALL_EACH(group_added, group); }

void kp_modules_event(kp_thread *thread, kp_event *event) {
  event->thread = thread->number;
  for (unsigned left = atomic_load_explicit(&watching, memory_order_acquire); left;
       left &= left - 1) {
    int i = __builtin_ctz(left);
    modules[i]->event(event, &thread->module_state[i]);
  }
}

void kp_module_watch(const kp_module *module, bool on) {
  for (int i = 0; i < COUNT; i++) {
    if (modules[i] == module) {
      unsigned bit = 1U << i;
      unsigned now =
          on ? atomic_fetch_or(&watching, bit) | bit : atomic_fetch_and(&watching, ~bit) & ~bit;
      kp_threads_attend(KP_WATCHED, now != 0);
    }
  }
}

void kp_module_poll(bool on) { kp_thread_attend(kp_thread_at(0), KP_POLLING, on); }
