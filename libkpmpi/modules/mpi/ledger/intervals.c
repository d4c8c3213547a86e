#include "libkpmpi/modules/mpi/ledger/intervals.h"

#include <sys/param.h>

#include "formats/base/hash.h"

#include "libkpmpi/core/identity.h"
#include "libkpmpi/modules/mpi/waits/work_log.h"

enum { LOOSE_SITE_BITS = 6 };

/* The end of the latest call. Its `work_mark` is set only when it is remembered. */
static kp_mpi_moment now;
static kp_meeting_call latest_call;

static const kp_node *polling_node;
static uint64_t polling_ticks;

/* No interval begins before this: the end of the latest tight collective of all ranks, or else the
 * start of the recording. */
static kp_mpi_moment all_met;
static bool have_all_met;
static _Atomic uint64_t ticks_in_step;

/* Ranks may leave a loose collective at different times, so it does not end other intervals. It
 * only ends its own, for a loop that has no tight one. */
static struct loose_site {
  const kp_node *node;
  uint32_t stack;
  kp_mpi_moment last;
} loose_sites[1 << LOOSE_SITE_BITS];

void kp_intervals_pass(const kp_node *node, uint64_t start, uint64_t end, bool in_vain) {
  if (__builtin_expect(all_met.ticks == 0, 0)) {
    all_met.ticks = MIN(kp_program_start(), start);
  }
  kp_work_log_skip(node->parent, start, end);
  KP_ADD(kp_idle_ticks, end - start);
  now.ticks = end;
  now.idle_ticks = KP_LOAD(kp_idle_ticks);
  latest_call.node = node;
  latest_call.ticks = end - start + (node == polling_node ? polling_ticks : 0);
  if (in_vain) {
    polling_node = node;
    polling_ticks = latest_call.ticks;
  } else if (node == polling_node) {
    polling_node = NULL;
  }
}

static kp_mpi_moment remember_now(void) {
  return (kp_mpi_moment){now.ticks, now.idle_ticks, kp_work_log_mark()};
}

void kp_intervals_restart(uint64_t ticks) {
  kp_work_log_skip(NULL, 0, ticks);
  now.ticks = ticks;
  all_met = remember_now();
  have_all_met = false;
}

const kp_meeting_call *kp_intervals_call(uint32_t stack, uint32_t sharers) {
  latest_call.stack = stack;
  latest_call.sharers = sharers;
  return &latest_call;
}

static const kp_mpi_moment *later_of(const kp_mpi_moment *a, const kp_mpi_moment *b) {
  return a->ticks > b->ticks ? a : b;
}

static uint64_t ticks_since(const kp_mpi_moment *moment) {
  return now.ticks > moment->ticks ? now.ticks - moment->ticks : 0;
}

/* One multiplication leaves the hashes of successive numbers too evenly spaced. */
static uint64_t identity_of(uint64_t sequence, uint64_t number) {
  return kp_hash_mix(kp_hash_mix(sequence, number), sequence);
}

uint64_t kp_meet_in_message(kp_message_stream *stream, kp_meeting_type type, uint64_t number,
                            const kp_meeting_call *call) {
  const kp_mpi_moment *since = later_of(&stream->last, &all_met);
  /* After a collective, one end of a message can be over at once while the other takes long. The
   * time since the message before is much the same for both. */
  uint64_t period = ticks_since(stream->last.ticks ? &stream->last : &all_met);
  uint64_t identity = identity_of(stream->identity, number);
  uint64_t ticket = 0;
  if (__builtin_expect(kp_meeting_is_wanted(KP_MESSAGES, identity, period), 0)) {
    ticket = kp_meeting_keep(&(kp_meeting_offer){.identity = identity,
                                                 .type = type,
                                                 .period = period,
                                                 .since = since,
                                                 .until = &now,
                                                 .call = call});
  }
  stream->last = remember_now();
  return ticket;
}

void kp_meet_in_collective(const kp_pending *collective, bool is_tight,
                           const kp_meeting_call *call) {
  kp_communicator *communicator = collective->communicator->counter;
  const kp_mpi_moment *since = later_of(&communicator->last_tight, &all_met);
  bool is_adrift = since == &all_met && !have_all_met;
  kp_mpi_moment *ended = &communicator->last_tight;
  if (!is_tight) {
    uint64_t key = (uint64_t)call->node->id << 32 | call->stack;
    struct loose_site *site = &loose_sites[key * 0x9e3779b97f4a7c15U >> (64 - LOOSE_SITE_BITS)];
    if (site->node == call->node && site->stack == call->stack && site->last.ticks > since->ticks) {
      since = &site->last;
      is_adrift = true;
    }
    site->node = call->node;
    site->stack = call->stack;
    ended = &site->last;
  }
  uint64_t ticks = ticks_since(since);
  uint64_t identity = identity_of(communicator->id, collective->seen.number);
  if (__builtin_expect(kp_meeting_is_wanted(KP_COLLECTIVES, identity, ticks), 0)) {
    kp_meeting_keep(&(kp_meeting_offer){.identity = identity,
                                        .type = is_tight ? KP_MEETING_TIGHT : KP_MEETING_LOOSE,
                                        .size = communicator->group.size,
                                        .is_adrift = is_adrift,
                                        .period = ticks,
                                        .since = since,
                                        .until = &now,
                                        .call = call});
  }
  *ended = remember_now();
  if (is_tight && communicator->group.size == kp_self()->size) {
    KP_ADD(ticks_in_step, ticks);
    all_met = remember_now();
    have_all_met = true;
  }
}

uint64_t kp_ticks_in_step(void) { return KP_LOAD(ticks_in_step); }
