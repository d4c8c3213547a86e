#include "libkpmpi/modules/mpi/ledger/requests.h"

#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"

enum { FIRST_SLOTS = 128, MAX_SLOTS = 1 << 18 };

static kp_pending first_slots[FIRST_SLOTS];
kp_request_table kp_requests = {.slots = first_slots, .mask = FIRST_SLOTS - 1};

bool kp_requests_grow(void) {
  static atomic_bool warned;
  kp_pending *old = kp_requests.slots;
  size_t old_size = (size_t)kp_requests.mask + 1;
  kp_pending *larger = old_size < MAX_SLOTS ? kp_pages_take(2 * old_size * sizeof *larger) : NULL;
  if (!larger) {
    kp_fact_limit(&warned, NULL, "request-limit",
                  "too many MPI requests are open at one time: some messages are not counted");
    return false;
  }
  kp_requests.slots = larger;
  kp_requests.mask = 2 * kp_requests.mask + 1;
  for (size_t i = 0; i < old_size; i++) {
    if (old[i].request) {
      *kp_request_slot(old[i].request) = old[i];
    }
  }
  if (old != first_slots) {
    kp_pages_give(old, old_size * sizeof *old);
  }
  return true;
}

/* Later entries move up into the gap, unless that would put them before their home. */
void kp_requests_close_gap(uint32_t gap) {
  kp_pending *slots = kp_requests.slots;
  uint32_t mask = kp_requests.mask;
  for (uint32_t next = (gap + 1) & mask; slots[next].request; next = (next + 1) & mask) {
    if (((next - kp_request_home(slots[next].request)) & mask) >= ((next - gap) & mask)) {
      slots[gap] = slots[next];
      gap = next;
    }
  }
  slots[gap].request = 0;
}
