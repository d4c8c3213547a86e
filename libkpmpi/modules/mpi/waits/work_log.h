/* Where the main thread's time outside MPI has lately gone. A meeting is chosen only when it is
 * over, so the work before it has to be at hand by then. Only the main thread calls these. */
#ifndef KP_WORK_LOG_H
#define KP_WORK_LOG_H

#include "libkpmpi/record/node.h"

enum { KP_MAX_WORK_PARTS = 20, KP_WORK_NODE_BITS = 19, KP_WORK_TICK_BITS = 45 };

/* A kernel, copy or fence with all that is in it, or a region's time outside its children. */
typedef struct {
  uint64_t node : KP_WORK_NODE_BITS; /* its id */
  uint64_t ticks : KP_WORK_TICK_BITS;
} kp_work_part;

typedef struct {
  uint64_t count; /* of all entries so far */
  uint64_t
      latest_mark; /* between two marks a node needs only one entry, however many calls it has */
  uint64_t until;  /* the tick up to which time has been logged */
  uint64_t shortest_ticks;
} kp_work_log_state;

extern __attribute__((visibility("hidden"))) kp_work_log_state kp_work_log;

/* The main thread's ticks so far that were no work: those in MPI, its start and end included, and
 * those outside it without a core. The second counts the last kind alone. Only that thread adds to
 * them. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t kp_idle_ticks;
extern __attribute__((visibility("hidden"))) _Atomic uint64_t kp_ticks_without_core;

/* The main thread's ticks in MPI so far. */
static inline uint64_t kp_ticks_in_mpi(void) {
  return KP_LOAD(kp_idle_ticks) - KP_LOAD(kp_ticks_without_core);
}

/* A clock that runs only during work, at the tick at which the latest MPI call has ended. */
static inline uint64_t kp_work_clock(uint64_t ticks) { return ticks - KP_LOAD(kp_idle_ticks); }

/* Logs the time up to that tick. It was spent in the open node or, before that began, in the nodes
 * around it. Time without a core is set apart. */
void kp_log_work_until(const kp_node *node, uint64_t until);

/* Has the recorder report its calls to the log. It joins the observer that another module has set
 * in its `start`, so call it after that. The log begins at the tick `since`. Further calls do
 * nothing. */
void kp_work_log_start(uint64_t since);

/* Whether the time up to that tick is long enough to be logged. */
static inline bool kp_has_worked_before(uint64_t ticks) {
  return ticks >= kp_work_log.until + kp_work_log.shortest_ticks;
}

/* The time from `start` to `end`, while `node` was open, was spent in MPI and is no work. */
static inline void kp_work_log_skip(const kp_node *node, uint64_t start, uint64_t end) {
  if (kp_has_worked_before(start)) {
    kp_log_work_until(node, start);
  }
  kp_work_log.until = end;
}

/* The place in the log from which later work is listed. */
static inline uint64_t kp_work_log_mark(void) {
  return kp_work_log.latest_mark = kp_work_log.count;
}

/* The ticks since the mark in which the thread was outside MPI and had no core. */
uint64_t kp_without_core_since(uint64_t mark);

/* The draw of a node's work before the meeting with that id: see kp_least_listed_work. It is
 * async-signal-safe. */
uint32_t kp_draw_of_work(const kp_node *node, uint32_t meeting);

/* Fills `parts` with the work since the mark that its draw puts on the meeting's list, and returns
 * how many they are. If the log has overflowed, the oldest work is missing. */
uint32_t kp_work_since(uint64_t mark, uint32_t meeting, uint64_t unit_ticks,
                       kp_work_part parts[KP_MAX_WORK_PARTS]);

#endif
