#include "libkpmpi/record/own_cost.h"

#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/timer.h"

enum { CALLS = 100, BATCHES = 5 };

static _Atomic uint64_t batch_ticks;
static _Atomic uint64_t batch_ticks_inside;
static _Atomic uint64_t batch_ticks_allocating;

/* Runs the hooks' own fast path on a tree that is no part of the profile. */
void kp_measure_own_cost(void) {
  static const char text[] = "a label of about the usual length";
  static union {
    kp_label label;
    char room[sizeof(kp_label) + sizeof text];
  } name;
  static kp_node parent;
  static kp_roomy_node roomy;
  static kp_thread thread = {.top = &parent};
  memcpy(name.room + offsetof(kp_label, text), text, sizeof text);
  kp_node *child = &roomy.node;
  child->label = &name.label;
  child->parent = &parent;
  child->next = child;
  child->kind = KP_KIND_FOR;
  parent.guess = &child->next;
  const char *volatile label = text;
  for (int batch = 0; batch < BATCHES; batch++) {
    KP_STORE(child->ticks, 0);
    uint64_t start = kp_ticks();
    for (int call = 0; call < CALLS; call++) {
      kp_timer_set_top(&thread, kp_timer_child(&thread, KP_KIND_FOR, label));
      KP_ADD(child->calls, 1);
      kp_timer_start(child, kp_ticks());
      kp_timer_close(&thread, child, kp_ticks());
    }
    uint64_t ticks = kp_ticks() - start;
    if (batch == 0 || ticks < KP_LOAD(batch_ticks)) {
      KP_STORE(batch_ticks, ticks);
      KP_STORE(batch_ticks_inside, (uint64_t)KP_LOAD(child->ticks));
    }
    ticks = kp_memory_rehearse(&thread, &name.label, CALLS);
    if (batch == 0 || ticks < KP_LOAD(batch_ticks_allocating)) {
      KP_STORE(batch_ticks_allocating, ticks);
    }
  }
}

uint64_t kp_ticks_of_calls(uint64_t calls) { return calls * KP_LOAD(batch_ticks) / CALLS; }

static uint64_t picoseconds_each(uint64_t batch, uint64_t rate) {
  return kp_ticks_to_ns(batch * 1000 / CALLS, rate);
}

void kp_publish_own_cost(uint64_t rate) {
  kp_fact_set(KP_RUN_CALL_COST_PS, picoseconds_each(KP_LOAD(batch_ticks), rate));
  kp_fact_set(KP_RUN_CALL_INSIDE_PS, picoseconds_each(KP_LOAD(batch_ticks_inside), rate));
  kp_fact_set(KP_RUN_ALLOC_COST_PS, picoseconds_each(KP_LOAD(batch_ticks_allocating), rate));
}
