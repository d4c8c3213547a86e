/* The tables that say who waited for whom. The library declares them under these names, and readers
 * find them with kp_wait_tables_of. See docs/waits.md.
 *
 * A meeting is a collective, or a message, as all of its ranks saw it. The ranks keep the same
 * sample of meetings, and merging joins what they saw. kp_resolve_waits (analysis/waits/resolve.h)
 * then replaces the sample with each node's waiting and its causes. */
#ifndef KP_WAIT_TABLES_H
#define KP_WAIT_TABLES_H

#include "formats/model/cell.h"

/* A merged profile keeps this many meetings of each kind, and this many pairs of ranks. */
enum { KP_MAX_MERGED_MEETINGS = 768, KP_MAX_MERGED_PEERS = 4096 };

/* The low bits of a meeting's id say what it is. The two ends of a message have a row each, and
 * their ids differ in the lowest bit alone. */
typedef enum {
  KP_MEETING_SEND,
  KP_MEETING_RECEIVE,
  KP_MEETING_LOOSE, /* a collective that a rank may leave before the last one has come */
  KP_MEETING_TIGHT, /* one that no rank can leave before that */
  KP_MEETING_TYPES
} kp_meeting_type;

static inline kp_meeting_type kp_meeting_type_of(uint32_t id) { return id % KP_MEETING_TYPES; }

/* Messages and collectives are sampled apart, so that neither crowds the other out. */
typedef enum { KP_MESSAGES, KP_COLLECTIVES, KP_MEETING_KINDS } kp_meeting_kind;

static inline kp_meeting_kind kp_meeting_kind_of(uint32_t id) {
  return kp_meeting_type_of(id) >= KP_MEETING_LOOSE ? KP_COLLECTIVES : KP_MESSAGES;
}

/* The work before a meeting is sampled too. Each piece has a draw from 1 to KP_WORK_DRAWS, which is
 * the same on all ranks, and is listed if it took longer than this. So a piece of at least `unit`
 * is always listed, and ranks that spend equally long on a shorter one all list it, or none does.
 */
enum { KP_WORK_DRAWS = 127 };

/* In integers, since the recorder calls it where the program's floating-point traps are on. */
static inline uint64_t kp_least_listed_work(uint64_t unit, uint32_t draw) {
  return (uint64_t)((kp_u128)unit * draw / KP_WORK_DRAWS);
}

/* X(member, name, further members of its description).
 *   peers:       what a rank received from another. KP_NONE stands for the ranks that had no room.
 *   sizes:       received messages by the number of bits in their size.
 *   times:       one row, for the efficiency.
 *   causes:      waiting that a rank's work in a node caused. The rank KP_NONE is an unknown one.
 *   late_stacks: where samples found late ranks in host code, and where they found the others.
 *   meetings:    the sample.
 *   calls, work: the MPI calls of each meeting, and the work in the interval before it.
 *   stacks:      the samples of host code in that interval.
 *   thresholds:  for each kind, the highest priority of a meeting that was left out. */
#define KP_WAIT_TABLES(X)                                                                          \
  X(peers, "peers", .label = "from", .label_is_number = true, .tag = "to")                         \
  X(sizes, "message_sizes", .tag = "bits")                                                         \
  X(times, "mpi_times", )                                                                          \
  X(causes, "wait_causes", .has_node = true, .tag = "rank")                                        \
  X(late_stacks, "wait_stacks", .has_node = true, .label = "stack")                                \
  X(meetings, "meetings", .tag = "meeting", .is_random = true)                                     \
  X(calls, "meeting_calls", .has_node = true, .label = "stack", .tag = "meeting",                  \
    .is_random = true)                                                                             \
  X(work, "meeting_work", .has_node = true, .outlives_node = true, .tag = "meeting",               \
    .is_random = true)                                                                             \
  X(stacks, "meeting_stacks", .has_node = true, .label = "stack", .tag = "meeting",                \
    .is_random = true)                                                                             \
  X(thresholds, "meeting_thresholds", .tag = "kind")

/* X(member, table, name, unit, rule). All are details. A meeting's interval begins when its ranks
 * last met, and ends with its call. The "late" metrics are cells of kp_late_cell. The two "entered"
 * ones are microseconds by the host's clock, and 0 in a job on several hosts. */
#define KP_WAIT_METRICS(X)                                                                         \
  X(peer_messages, peers, "messages", COUNT, SUM)                                                  \
  X(peer_bytes, peers, "bytes", BYTES, SUM)                                                        \
  X(peer_time, peers, "time", NS, SUM) /* of the receiver's calls that completed them */           \
  X(size_messages, sizes, "messages", COUNT, SUM)                                                  \
  X(size_bytes, sizes, "bytes", BYTES, SUM)                                                        \
  X(elapsed, times, "elapsed", NS, TOTAL) /* wall time less pauses, MPI_Init and MPI_Finalize */   \
  X(useful, times, "useful", NS, TOTAL)   /* its part outside MPI calls */                         \
  X(job_useful, times, "job_useful", NS, MAX) /* its mean in the job, if this is one rank */       \
  X(spinning, times, "spinning", NS, SUM)     /* its part between polls, which is not useful */    \
  X(without_core, times, "without_core", NS, TOTAL) /* the part of `useful` that was no work */    \
  X(in_step, times, "in_step", NS, SUM) /* its part up to the last tight meeting of all ranks */   \
  X(ideal, times, "ideal", NS, MAX)     /* the elapsed time if messages took none */               \
  X(all_unsplit, times, "unsplit", NS, MAX) /* the mean rank's MPI time that could be either */    \
  X(in_threads, times, "other_threads", NS, MAX) /* the mean rank's MPI time on other threads */   \
  X(total_wait, times, "total_wait", NS,                                                           \
    SUM) /* sums of the main threads' nodes, before any filter */                                  \
  X(total_error, times, "total_wait_error", NS, SUM)                                               \
  X(total_unsplit, times, "total_unsplit", NS, SUM)                                                \
  X(cause_wait, causes, "wait", NS, SUM)           /* of all ranks together */                     \
  X(cause_passed_on, causes, "passed_on", NS, SUM) /* the part that came through other ranks */    \
  X(cause_in_turn, causes, "in_turn", NS,                                                          \
    SUM) /* the part for work that the others had not begun */                                     \
  X(stack_late, late_stacks, "late", NS, SUM) /* scaled to the waiting, as is the next */          \
  X(stack_usual, late_stacks, "usual", NS, SUM)                                                    \
  X(stack_seen, late_stacks, "seen", NS, SUM) /* what the late ranks' samples stand for */         \
  X(ranks, meetings, "ranks", COUNT, SUM)     /* that kept it */                                   \
  X(size, meetings, "size", COUNT, MAX)       /* the ranks of a collective */                      \
  X(bytes, meetings, "bytes", BYTES, MAX)     /* of a message */                                   \
  X(sharers, meetings, "sharers", COUNT, MAX) /* how many meetings its call ended */               \
  X(adrift, meetings, "adrift", COUNT, MAX) /* 1 if the ranks' intervals did not begin together */ \
  X(last_met, meetings, "last_met", COUNT, MAX) /* a hash of the last meeting of all ranks */      \
  X(least_priority, meetings, "least_priority", COUNT, MIN)                                        \
  X(priority, meetings, "priority", COUNT, MAX)                                                    \
  X(period, meetings, "period", NS, MIN) /* since the one before it */                             \
  X(duration, meetings, "duration", NS, SUM)                                                       \
  X(shortest, meetings, "shortest", NS, MIN)                                                       \
  X(arrival, meetings, "arrival", NS, SUM) /* the interval before the call, with a core */         \
  X(last_arrival, meetings, "last_arrival", NS, MAX)                                               \
  X(worked, meetings, "worked", NS, SUM) /* the part of that outside MPI */                        \
  X(posted, meetings, "posted", NS, MAX) /* the part of it since a message was posted */           \
  X(sent, meetings, "sent", NS, MAX)     /* the work after it, while a send was open */            \
  X(earlier_calls, meetings, "earlier_calls", NS, MAX) /* in the interval of a message */          \
  X(other_calls, meetings, "other_calls", NS, MAX)     /* in MPI while its message was open */     \
  X(lost_core, meetings, "without_core", NS, MAX)      /* in the interval, outside MPI */          \
  X(entered, meetings, "entered", COUNT, SUM)          /* when the call began */                   \
  X(last_entered, meetings, "last_entered", COUNT, MAX)                                            \
  X(most_worked, meetings, "most_worked", NS, MAX)                                                 \
  X(work_unit, meetings, "work_unit", NS, MAX) /* see kp_least_listed_work */                      \
  X(late_worked, meetings, "late_worked", COUNT, MIN)                                              \
  X(call_count, calls, "calls", COUNT, SUM)                                                        \
  X(call_time, calls, "time", NS, SUM)                                                             \
  X(work_time, work, "time", NS, SUM)                                                              \
  X(work_draw, work, "draw", COUNT, MAX)                                                           \
  X(work_ranks, work, "ranks", COUNT, SUM) /* of a collective, that listed it */                   \
  X(late_work_time, work, "late_time", COUNT, MIN)                                                 \
  X(stack_time, stacks, "time", NS, SUM)                                                           \
  X(late_stack_time, stacks, "late_time", COUNT, MIN)                                              \
  X(threshold, thresholds, "priority", COUNT, MAX)

/* Metrics of the nodes: waiting, further waiting for ranks that had no core, time that could be
 * either waiting or transfer, and how far the sample may be off in the waiting. */
#define KP_WAIT_METRIC "wait"
#define KP_NO_CORE_METRIC "no_core_wait"
#define KP_UNSPLIT_METRIC "unsplit"
#define KP_WAIT_ERROR_METRIC "wait_error"

/* Each of the last three is shown from this share of a call's time. */
#define KP_PART_OF_CALL_TO_SHOW 0.05

/* The part of a node's self time in MPI_Init or MPI_Finalize. */
#define KP_MPI_SETUP_METRIC "mpi_setup"

/* What a profile lacks is KP_NO_TABLE, which has no rows, or KP_NO_METRIC, which reads as 0. */
typedef struct {
#define KP_TABLE_MEMBER(member, ...) kp_table member;
#define KP_METRIC_MEMBER(member, ...) kp_metric member;
  KP_WAIT_TABLES(KP_TABLE_MEMBER)
  KP_WAIT_METRICS(KP_METRIC_MEMBER)
#undef KP_TABLE_MEMBER
#undef KP_METRIC_MEMBER
  kp_metric wait;
  kp_metric no_core;
  kp_metric unsplit;
  kp_metric wait_error;
  kp_metric mpi_setup;
  bool is_whole; /* it has all tables and their metrics, so they may be written to */
} kp_wait_tables;

/* Looks up the numbers that these tables and metrics have in the schema. */
kp_wait_tables kp_wait_tables_of(const kp_schema *schema);

/* Whether a 0 in that cell is worth showing: an MPI call's waiting, or a figure of messages. */
bool kp_wait_figure_shows_zero(const kp_profile *profile, const kp_metric_info *info, uint32_t row);

/* A cell holds a time together with its rank and how early that rank came, so that the smallest
 * cell over the ranks is that of the last to arrive. `earliness` is any figure that is smaller for
 * a later rank, and `lateness` any that is larger. The time keeps five decimal digits. */
uint64_t kp_late_cell(uint64_t earliness, uint32_t rank, uint64_t time);
uint64_t kp_late_cell_by_lateness(uint64_t lateness, uint32_t rank, uint64_t time);
uint32_t kp_late_rank(uint64_t cell);
uint64_t kp_late_time(uint64_t cell);

/* Drops the meetings of the lowest priority and joins the smallest pairs of ranks, so that the
 * tables keep to their limits. While `more_may_come` it allows them a quarter more. The final
 * result does not depend on when this was called before. It sets `failed` when memory runs out. */
void kp_trim_wait_tables(kp_profile *profile, bool more_may_come);

#endif
