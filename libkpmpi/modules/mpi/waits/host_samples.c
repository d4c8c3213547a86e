#include "libkpmpi/modules/mpi/waits/host_samples.h"

/* Of a longer interval only the end is known. The ring has as much room again, so that a reader is
 * not overtaken. */
enum { REMEMBERED = 512, RING = 2 * REMEMBERED, ASK_EVERY = 128, SUMMED_STACKS = 16 };

static struct {
  uint64_t ticks;
  kp_host_stack what;
} ring[RING];
static _Atomic uint64_t count;

bool kp_host_samples_add(const kp_sample *sample) {
  if (sample->node->kind > KP_KIND_REGION || sample->stack == 0) {
    return false;
  }
  uint64_t place = KP_LOAD(count);
  ring[place % RING].ticks = sample->ticks;
  ring[place % RING].what = (kp_host_stack){sample->node->id, sample->stack, sample->ns};
  atomic_store_explicit(&count, place + 1, memory_order_release);
  return (place + 1) % ASK_EVERY == 0;
}

/* A new stack takes the place of the shortest if there is no room. The list stays sorted. */
static void add_to(kp_host_stack sums[SUMMED_STACKS], kp_host_stack added) {
  uint32_t place = 0;
  while (place + 1 < SUMMED_STACKS &&
         (sums[place].node != added.node || sums[place].stack != added.stack)) {
    place++;
  }
  if (sums[place].node == added.node && sums[place].stack == added.stack) {
    added.ns += sums[place].ns;
  }
  for (; place > 0 && sums[place - 1].ns < added.ns; place--) {
    sums[place] = sums[place - 1];
  }
  sums[place] = added;
}

__attribute__((no_sanitize("thread"))) kp_host_stacks kp_host_stacks_between(uint64_t since,
                                                                             uint64_t until) {
  uint64_t end = atomic_load_explicit(&count, memory_order_acquire);
  uint64_t first = end > REMEMBERED ? end - REMEMBERED : 0;
  for (uint64_t last = end; first < last;) {
    uint64_t middle = first + (last - first) / 2;
    if (ring[middle % RING].ticks < since) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  kp_host_stack sums[SUMMED_STACKS] = {0};
  for (uint64_t i = first; i < end && ring[i % RING].ticks < until; i++) {
    add_to(sums, ring[i % RING].what);
  }
  kp_host_stacks found = {.since = since, .until = until};
  for (uint32_t i = 0; i < KP_MAX_HOST_STACKS; i++) {
    found.items[i] = sums[i];
  }
  return found;
}
