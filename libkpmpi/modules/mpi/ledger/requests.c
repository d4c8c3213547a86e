/* A hash table with linear probing, which grows with the requests that are open at one time. */
#include "libkpmpi/modules/mpi/ledger/requests.h"

#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"

enum { FIRST_SLOTS = 128, MAX_SLOTS = 1 << 18 };

static kp_pending first_slots[FIRST_SLOTS];
static kp_pending *slots = first_slots;
static uint32_t mask = FIRST_SLOTS - 1;
static uint32_t count;
static uint32_t serial;

static uint32_t home_of(uintptr_t request) {
  return (uint32_t)(request * 0x9e3779b97f4a7c15U >> 40) & mask;
}

/* The slot that holds the request, or else the empty one where it belongs. */
static kp_pending *slot_of(uintptr_t request) {
  uint32_t slot = home_of(request);
  while (slots[slot].request && slots[slot].request != request) {
    slot = (slot + 1) & mask;
  }
  return &slots[slot];
}

kp_pending *kp_request_find(uintptr_t request) {
  kp_pending *slot = slot_of(request);
  return slot->request ? slot : NULL;
}

__attribute__((noinline)) static bool grow(void) {
  static atomic_bool warned;
  kp_pending *old = slots;
  size_t old_size = (size_t)mask + 1;
  kp_pending *larger = old_size < MAX_SLOTS ? kp_pages_take(2 * old_size * sizeof *larger) : NULL;
  if (!larger) {
    kp_fact_limit(&warned, NULL, "request-limit",
                  "too many MPI requests are open at one time: some messages are not counted");
    return false;
  }
  slots = larger;
  mask = 2 * mask + 1;
  for (size_t i = 0; i < old_size; i++) {
    if (old[i].request) {
      *slot_of(old[i].request) = old[i];
    }
  }
  if (old != first_slots) {
    kp_pages_give(old, old_size * sizeof *old);
  }
  return true;
}

kp_pending *kp_request_add(const kp_pending *operation) {
  if (!operation->request || (count > mask / 2 && !grow())) {
    return NULL;
  }
  kp_pending *slot = slot_of(operation->request);
  count += !slot->request;
  *slot = *operation;
  slot->serial = ++serial;
  return slot;
}

/* Later entries move up into the gap, unless that would put them before their home. */
void kp_request_remove(kp_pending *operation) {
  uint32_t gap = (uint32_t)(operation - slots);
  for (uint32_t next = (gap + 1) & mask; slots[next].request; next = (next + 1) & mask) {
    if (((next - home_of(slots[next].request)) & mask) >= ((next - gap) & mask)) {
      slots[gap] = slots[next];
      gap = next;
    }
  }
  slots[gap].request = 0;
  count--;
}
