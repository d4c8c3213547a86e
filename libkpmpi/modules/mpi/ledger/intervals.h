/* Works out when the ranks of each message and collective last met, and offers the meeting to the
 * sample. Only the main thread's calls are followed, after they have ended. The caller holds the
 * ledger's lock. Every MPI call comes through here, so all but the rare cases are inline. */
#ifndef KP_INTERVALS_H
#define KP_INTERVALS_H

#include "libkpmpi/modules/mpi/ledger/requests.h"
#include "libkpmpi/modules/mpi/waits/meetings.h"
#include "libkpmpi/modules/mpi/waits/work_log.h"

enum { KP_LOOSE_SITE_BITS = 6 };

/* A loop that polls again within so many of the shortest logged calls does no work meanwhile. */
enum { KP_SPINNING_GAP = 4 };

/* Ranks may leave a loose collective at different times, so it does not end other intervals. It
 * only ends its own, for a loop that has no tight one. */
typedef struct {
  uint64_t place; /* the node's id and the stack */
  kp_mpi_moment last;
} kp_loose_site;

typedef struct {
  /* No interval begins before this: the end of the latest tight collective of all ranks, or else
   * the start of the recording. */
  kp_mpi_moment all_met;
  bool have_all_met;
  uint16_t all_met_hash;          /* of that collective, and the same on all ranks */
  _Atomic uint64_t ticks_in_step; /* the intervals of those collectives together */
  const kp_node *polling_node;
  uint64_t polling_ticks;
  bool is_polling;                 /* the latest call found nothing */
  _Atomic uint64_t spinning_ticks; /* between such a call and the next, with no time for work */
  kp_loose_site loose_sites[1 << KP_LOOSE_SITE_BITS];
} kp_interval_state;

extern __attribute__((visibility("hidden"))) kp_interval_state kp_intervals;

/* A call that has just ended. */
typedef struct {
  kp_meeting_call call;
  uint64_t end;
} kp_ended_call;

/* Forgets when ranks last met: before the first call, and after one that was made while recording
 * was paused. */
void kp_intervals_restart(uint64_t ticks);

/* Whether a call that begins at that tick follows a poll that found nothing, with no time for work.
 */
static inline bool kp_is_spinning(uint64_t start) {
  return kp_intervals.is_polling &&
         (start - kp_work_log.until) / KP_SPINNING_GAP < kp_work_log.shortest_ticks;
}

/* kp_intervals_pass for a poll, and while one has found nothing yet. */
uint64_t kp_intervals_pass_poll(const kp_node *node, uint64_t start, uint64_t end, bool in_vain);

/* Moves the clock past a call of `node`, whose beginning has logged the work before it, and returns
 * the ticks that count for its meetings. A call that was `in_vain` is a poll that found nothing,
 * and its time counts towards the meeting that the node ends next. */
static inline uint64_t kp_intervals_pass(const kp_node *node, uint64_t start, uint64_t end,
                                         bool in_vain) {
  if (KP_RARELY(in_vain || kp_intervals.polling_node)) {
    return kp_intervals_pass_poll(node, start, end, in_vain);
  }
  kp_work_log.until = end;
  KP_ADD(kp_idle_ticks, end - start);
  return end - start;
}

static inline void kp_remember_moment(kp_mpi_moment *moment, uint64_t ticks) {
  moment->ticks = ticks;
  moment->idle_ticks = KP_LOAD(kp_idle_ticks);
  moment->work_mark = kp_work_log_mark();
}

static inline const kp_mpi_moment *kp_interval_start(const kp_mpi_moment *last_met) {
  return last_met->ticks > kp_intervals.all_met.ticks ? last_met : &kp_intervals.all_met;
}

static inline uint64_t kp_ticks_since(const kp_mpi_moment *moment, uint64_t now) {
  return now > moment->ticks ? now - moment->ticks : 0;
}

/* `sequence` is a hash, or 0. One multiplication leaves the hashes of successive numbers too evenly
 * spaced. */
static inline uint64_t kp_identity_of(uint64_t sequence, uint64_t number) {
  const uint64_t odd = 0xd6e8feb86659fd93U;
  uint64_t mixed = (sequence + number) * odd;
  return (mixed ^ mixed >> 32) * odd;
}

/* The call sent or received the message. For a send that it `left_open`, the
 * result is the ticket of the meeting, or 0. */
static inline uint64_t kp_meet_in_message(const kp_pending *message, bool is_send,
                                          kp_ended_call ended, bool left_open) {
  kp_message_stream *stream = is_send ? &message->peer->sent : &message->peer->received;
  /* After a collective, one end of a message can be over at once while the other takes long. The
   * time since the message before is much the same for both. */
  uint64_t period =
      kp_ticks_since(stream->last.ticks ? &stream->last : &kp_intervals.all_met, ended.end);
  uint64_t identity = kp_identity_of(stream->identity, message->seen.number);
  uint64_t ticket = 0;
  if (KP_RARELY(kp_meeting_is_wanted(KP_MESSAGES, identity, period))) {
    uint64_t posted = is_send ? 0 : message->posted;
    uint64_t in_mpi = posted ? message->in_mpi_at_posting : kp_ticks_in_mpi() - ended.call.ticks;
    const kp_mpi_moment *since = kp_interval_start(&stream->last);
    ticket =
        kp_meeting_keep(&(kp_meeting_offer){.identity = identity,
                                            .type = is_send ? KP_MEETING_SEND : KP_MEETING_RECEIVE,
                                            .bytes = message->bytes,
                                            .last_met = kp_intervals.all_met_hash,
                                            .posted = posted,
                                            .in_mpi_at_opening = in_mpi,
                                            .period = period,
                                            .is_adrift = since != &kp_intervals.all_met,
                                            .since = since,
                                            .until = ended.end,
                                            .call = left_open ? (kp_meeting_call){0} : ended.call});
  }
  kp_remember_moment(&stream->last, ended.end);
  return ticket;
}

/* The call completed the collective with that number. */
static inline void kp_meet_in_collective(kp_communicator *communicator, uint64_t number,
                                         bool is_tight, kp_ended_call ended) {
  kp_mpi_moment *last = &communicator->counter->last_tight;
  const kp_mpi_moment *since = kp_interval_start(last);
  bool is_adrift = since == &kp_intervals.all_met && !kp_intervals.have_all_met;
  if (!is_tight) {
    uint64_t place = (uint64_t)ended.call.node->id << 32 | ended.call.stack;
    kp_loose_site *site =
        &kp_intervals.loose_sites[place * 0x9e3779b97f4a7c15U >> (64 - KP_LOOSE_SITE_BITS)];
    last = &site->last;
    if (site->place == place && last->ticks > since->ticks) {
      since = last;
      is_adrift = true;
    }
    site->place = place;
  }
  uint64_t period = kp_ticks_since(since, ended.end);
  uint64_t identity = kp_identity_of(communicator->id, number);
  if (KP_RARELY(kp_meeting_is_wanted(KP_COLLECTIVES, identity, period))) {
    kp_meeting_keep(&(kp_meeting_offer){.identity = identity,
                                        .type = is_tight ? KP_MEETING_TIGHT : KP_MEETING_LOOSE,
                                        .size = communicator->group.size,
                                        .is_adrift = is_adrift,
                                        .period = period,
                                        .since = since,
                                        .until = ended.end,
                                        .call = ended.call});
  }
  if (is_tight && communicator->has_all_ranks) {
    KP_ADD(kp_intervals.ticks_in_step, period);
    kp_intervals.have_all_met = true;
    kp_intervals.all_met_hash = (uint16_t)identity;
    last = &kp_intervals.all_met;
  }
  kp_remember_moment(last, ended.end);
}

#endif
