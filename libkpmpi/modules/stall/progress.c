#include "libkpmpi/modules/stall/progress.h"

#include "formats/model/stall_tables.h"
#include "libkpmpi/modules/mpi/ledger/ledger.h"

bool kp_is_poll(const kp_node *node) {
  return node->kind == KP_KIND_MPI && kp_mpi_call_is_poll(node->label->text);
}

/* A bit for each node that is a poll or has one beneath it. */
static uint8_t holds_poll[KP_MAX_ROWS / 8];

static void set_holds_poll(const kp_node *node) {
  holds_poll[node->id / 8] |= (uint8_t)(1 << node->id % 8);
}

kp_progress kp_progress_now(void) {
  kp_progress sums = {.work = kp_mpi_completed_operations()};
  for (uint32_t id = kp_node_count(); id-- > 1;) {
    const kp_node *node = kp_node_at(id);
    bool is_open = KP_LOAD(node->ticks) < 0;
    uint64_t events = 2 * KP_LOAD(node->calls) - is_open;
    bool is_around_poll = holds_poll[id / 8] >> id % 8 & 1;
    if (kp_is_poll(node)) {
      sums.polls += events;
      set_holds_poll(node->parent);
    } else if (is_around_poll) {
      sums.around_polls += events;
      set_holds_poll(node->parent);
    } else if (node->kind == KP_KIND_FENCE || node->kind == KP_KIND_MARK) {
      sums.around_polls += events;
    } else {
      sums.work += events;
    }
  }
  return sums;
}
