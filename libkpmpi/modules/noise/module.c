/* What the gate needs to tell a slower program from a noisy machine: the distribution of each
 * node's call times, the speed of the core, and what the scheduler did. See docs/noise.md. */
#include "libkpmpi/record/module.h"
#include "libkpmpi/modules/noise/probe.h"
#include "libkpmpi/modules/noise/scheduler.h"
#include "libkpmpi/record/distribution.h"
#include "libkpmpi/record/timer.h"

/* Below this, much of a call's time is that of reading the clock. */
enum { SHORTEST_CALL_NS = 400 };

static kp_distribution call_times = {
    .names = {"call_fastest", "call_p10", "call_p25", "call_p50", "call_p75"},
    .of_long_calls = true};

static void long_call_ended(kp_node *node, uint64_t ticks, uint64_t now) {
  kp_distribution_add(&call_times, node, ticks, KP_LOAD(node->calls),
                      (uint64_t)KP_LOAD(node->ticks));
  if (node->thread == &kp_main_state && node->parent) {
    kp_probe_if_due(node->parent, now);
  }
}

static void start(void) {
  kp_declare_distribution(&call_times);
  kp_probe_start();
  kp_scheduler_start();
  uint64_t ticks = ((uint64_t)SHORTEST_CALL_NS << 48) / kp_clock_rate(kp_clock_now());
  kp_long_calls = (kp_long_call_observer){ticks, long_call_ended};
}

static void publish(void) {
  kp_probe_publish();
  kp_scheduler_publish();
}

static void flush(bool in_signal) {
  (void)in_signal;
  publish();
}

const kp_module kp_module_noise = {.start = start, .finish = publish, .flush = flush};
