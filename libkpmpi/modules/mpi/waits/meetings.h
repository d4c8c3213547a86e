/* Keeps a bounded sample of the main thread's meetings (formats/model/wait_tables.h).
 *
 * A meeting's priority is the length of its interval, divided by a random number that follows from
 * its identity. Every rank of a meeting sees nearly the same length, whether it worked or waited.
 * So the ranks keep the same meetings with no message, and a rare long stall is sure to be among
 * them.
 */
#ifndef KP_MEETINGS_H
#define KP_MEETINGS_H

#include "formats/model/wait_tables.h"
#include "libkpmpi/modules/mpi/waits/host_samples.h"
#include "libkpmpi/modules/mpi/waits/times.h"
#include "libkpmpi/modules/mpi/waits/work_log.h"
#include "libkpmpi/record/samples.h"

/* The MPI call in which a meeting ends. */
typedef struct {
  const kp_node *node;
  uint32_t stack;
  uint32_t sharers; /* how many meetings end in it */
  uint64_t ticks;   /* with those of the polls that came before it in vain */
} kp_meeting_call;

typedef struct {
  uint64_t identity; /* a hash that is the same on all of its ranks */
  kp_meeting_type type;
  uint32_t size;     /* the ranks of a collective */
  bool is_adrift;    /* its ranks' intervals did not begin together */
  uint16_t last_met; /* of a message: a hash of the last meeting of all ranks before it */
  uint64_t bytes;    /* of a message */
  uint64_t period;   /* the ticks that give its priority */
  const kp_mpi_moment *since;
  uint64_t posted;            /* kp_work_clock when a receive was posted before its call, or 0 */
  uint64_t in_mpi_at_opening; /* of a message: kp_ticks_in_mpi when this end of it began */
  uint64_t until;             /* the end of the latest call */
  kp_meeting_call call;       /* empty for a send that a later call completes */
} kp_meeting_offer;

/* For each kind, the highest priority that has been left out. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t kp_thresholds[KP_MEETING_KINDS];

/* The quick test of whether a meeting with an interval of so many ticks is worth offering. Its
 * priority is the ticks divided by its identity as a fraction of 2^64. */
static inline bool kp_meeting_is_wanted(kp_meeting_kind kind, uint64_t identity, uint64_t ticks) {
  return ticks > (uint64_t)((kp_u128)KP_LOAD(kp_thresholds[kind]) * identity >> 64);
}

/* Keeps the meeting, in place of the one with the lowest priority if need be. Returns a ticket for
 * kp_meeting_complete, or 0 if it was not kept. Only the main thread calls these two. */
uint64_t kp_meeting_keep(const kp_meeting_offer *offer);

/* Gives a meeting its call afterwards, which ended at the tick `until`. It does nothing if the
 * meeting has been dropped since. */
void kp_meeting_complete(uint64_t ticket, kp_meeting_call call, uint64_t until);

/* The kp_sample_observer. It gives each kept meeting the samples of host code in its interval. */
void kp_meetings_take_sample(const kp_sample *sample);

enum { KP_KEPT_MEETINGS = 256 }; /* of each kind */

/* A meeting of the sample. Times are in ticks. */
typedef struct {
  uint32_t id;
  uint32_t size;
  uint64_t bytes;
  uint64_t priority;
  uint64_t period;
  uint64_t worked;
  uint64_t worked_since_posting;
  uint64_t work_clock_at_sending; /* of a send, as is the next */
  uint64_t worked_since_sending;
  uint64_t in_mpi_at_opening; /* of a message, as is the next */
  uint64_t in_mpi_at_end;
  uint64_t earlier_calls;
  uint64_t work_unit;
  uint64_t without_core;
  kp_mpi_moment since; /* its interval */
  uint64_t until;
  uint64_t entered_us; /* the call, by the host's clock; 0 in a job on several hosts */
  kp_meeting_call call;
  bool is_adrift;
  uint16_t last_met;
  uint32_t part_count;
  kp_work_part parts[KP_MAX_WORK_PARTS];
} kp_kept_meeting;

/* The time in MPI while a message was open, without its last call. */
static inline uint64_t kp_ticks_in_other_calls(const kp_kept_meeting *message) {
  uint64_t in_mpi = message->in_mpi_at_end - message->in_mpi_at_opening;
  return in_mpi > message->call.ticks ? in_mpi - message->call.ticks : 0;
}

typedef struct {
  uint32_t count;
  kp_kept_meeting meetings[KP_MEETING_KINDS * KP_KEPT_MEETINGS];
  const kp_host_stacks *stacks[KP_MEETING_KINDS * KP_KEPT_MEETINGS]; /* which go on changing */
} kp_meeting_copy;

/* Copies the meetings of both kinds. It is async-signal-safe, and any thread may call it. */
void kp_copy_meetings(kp_meeting_copy *copy);

#endif
