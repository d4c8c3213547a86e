#include "libkpmpi/record/recorder.h"

#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/metadata.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/record/sections.h"
#include "libkpmpi/record/stack.h"
#include "libkpmpi/record/timer.h"

bool kp_recorder_start(void) {
  kp_metrics_start();
  kp_facts_declare();
  kp_metadata_declare();
  kp_memory_declare();
  kp_sections_declare();
  kp_threads_set_slow_path(KP_NO_COUNTER, !kp_clock_is_counter);
  if (!kp_threads_start(kp_stack_unwind)) {
    return false;
  }
  KP_ADD(kp_node_at(KP_ROOT)->calls, 1);
  kp_timer_start(kp_node_at(KP_ROOT), kp_clock_origin().ticks);
  return true;
}

uint64_t kp_call_begin(kp_kind kind, const char *label) {
  kp_thread *thread = kp_thread_fast();
  kp_node *node = thread ? kp_timer_child(thread, kind, label) : NULL;
  if (node) {
    kp_timer_open(thread, node);
    return kp_token(node);
  }
  thread = kp_stack_enter();
  return thread ? kp_stack_begin(thread, kind, label, 0, 0) : 0;
}

void kp_call_end(uint64_t token, uint64_t bytes) {
  kp_thread *thread = kp_thread_fast();
  kp_node *top = thread ? KP_LOAD(thread->top) : NULL;
  if (top && kp_token(top) == token) {
    kp_timer_close(thread, top, kp_counter());
    KP_ADD(top->slots[KP_BYTES_SLOT], bytes);
    return;
  }
  thread = token ? kp_stack_enter() : NULL;
  if (thread) {
    kp_stack_end(thread, token, bytes);
  }
}

kp_node *kp_current_node(void) {
  kp_thread *thread = kp_thread_fast();
  if (thread) {
    return KP_LOAD(thread->top);
  }
  thread = kp_stack_enter();
  return thread && !kp_is_paused() ? KP_LOAD(thread->top) : NULL;
}
