#include "libkpmpi/modules/mpi/waits/meetings.h"

#include <sys/param.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/launcher.h"

enum { FEWEST_KEPT = 64 };

/* The list of work has at most this many parts on average. It has fewer where the rank has worked
 * for little of the interval. */
enum { USUAL_PARTS = 10, SMALLEST_UNITS_IN_INTERVAL = 64 };

static const uint64_t HIGHEST_PRIORITY = UINT64_C(1) << 56;

typedef struct {
  _Atomic uint32_t count;
  _Atomic uint32_t versions[KP_KEPT_MEETINGS]; /* odd while the meeting is being written */
  uint16_t heap[KP_KEPT_MEETINGS]; /* places in `meetings`, with the lowest priority on top */
  kp_kept_meeting meetings[KP_KEPT_MEETINGS];
  kp_host_stacks stacks[KP_KEPT_MEETINGS]; /* which the thread of the samples writes */
} sample;

_Atomic uint64_t kp_thresholds[KP_MEETING_KINDS];
static sample samples[KP_MEETING_KINDS];

static uint64_t priority_at(const sample *kept, uint32_t position) {
  return kept->meetings[kept->heap[position]].priority;
}

static void swap(sample *kept, uint32_t a, uint32_t b) {
  uint16_t place = kept->heap[a];
  kept->heap[a] = kept->heap[b];
  kept->heap[b] = place;
}

static void sift_up(sample *kept, uint32_t position) {
  for (; position > 0 && priority_at(kept, position) < priority_at(kept, (position - 1) / 2);
       position = (position - 1) / 2) {
    swap(kept, position, (position - 1) / 2);
  }
}

static void sift_down(sample *kept, uint32_t count) {
  for (uint32_t position = 0, child = 1; child < count; position = child, child = 2 * child + 1) {
    if (child + 1 < count && priority_at(kept, child + 1) < priority_at(kept, child)) {
      child++;
    }
    if (priority_at(kept, position) <= priority_at(kept, child)) {
      return;
    }
    swap(kept, position, child);
  }
}

static void begin_writing(sample *kept, uint32_t place) {
  atomic_fetch_add_explicit(&kept->versions[place], 1, memory_order_acq_rel);
}

static uint32_t end_writing(sample *kept, uint32_t place) {
  return atomic_fetch_add_explicit(&kept->versions[place], 1, memory_order_release) + 1;
}

/* The ranks of one host share its real-time clock, also across containers. The count starts again
 * every 12 days, which keeps its sum over the ranks small. */
static uint64_t shared_microseconds_at(uint64_t ticks) {
  static int spans_hosts = -1;
  if (spans_hosts < 0) {
    spans_hosts = kp_launcher_spans_hosts();
  }
  if (spans_hosts) {
    return 0;
  }
  kp_moment now = kp_clock_now();
  uint64_t ago = kp_ticks_to_ns(now.ticks - MIN(ticks, now.ticks), kp_clock_rate(now));
  return (now.real_ns - ago) / 1000 % (UINT64_C(1) << 40);
}

/* Has the meeting's interval end at that tick, which is the end of the latest call. */
static void end_interval(kp_kept_meeting *kept, uint64_t until) {
  uint64_t interval = until - MIN(kept->since.ticks, until);
  uint64_t idle = KP_LOAD(kp_idle_ticks) - kept->since.idle_ticks;
  kept->until = until;
  kept->worked = interval - MIN(idle, interval);
  kept->without_core = kp_without_core_since(kept->since.work_mark);
  kept->earlier_calls = idle - MIN(kept->without_core + kept->call.ticks, idle);
  kept->work_unit = MAX(kept->worked / USUAL_PARTS, interval / SMALLEST_UNITS_IN_INTERVAL);
  kept->part_count = kp_work_since(kept->since.work_mark, kept->id, kept->work_unit, kept->parts);
}

static void fill(kp_kept_meeting *kept, const kp_meeting_offer *offer, uint64_t priority) {
  *kept = (kp_kept_meeting){.id = (uint32_t)offer->identity * KP_MEETING_TYPES + offer->type,
                            .size = offer->size,
                            .bytes = offer->bytes,
                            .last_met = offer->last_met,
                            .priority = priority,
                            .period = offer->period,
                            .worked_since_posting =
                                offer->posted ? kp_work_clock(offer->until) - offer->posted : 0,
                            .work_clock_at_sending = kp_work_clock(offer->until),
                            .in_mpi_at_opening = offer->in_mpi_at_opening,
                            .in_mpi_at_end = kp_ticks_in_mpi(),
                            .since = *offer->since,
                            .entered_us = shared_microseconds_at(offer->until - offer->call.ticks),
                            .call = offer->call,
                            .is_adrift = offer->is_adrift};
  end_interval(kept, offer->until);
}

/* The ranks of a large job have different messages, and merging would drop nearly all of them. */
static uint32_t room_for(kp_meeting_kind kind) {
  uint32_t share = 4 * KP_MAX_MERGED_MEETINGS / MAX(kp_self()->size, 1);
  return kind == KP_MESSAGES ? MIN(MAX(share, FEWEST_KEPT), KP_KEPT_MEETINGS) : KP_KEPT_MEETINGS;
}

uint64_t kp_meeting_keep(const kp_meeting_offer *offer) {
  kp_meeting_kind kind = kp_meeting_kind_of(offer->type);
  sample *kept = &samples[kind];
  kp_u128 exact = ((kp_u128)offer->period << 64) / MAX(offer->identity, 1);
  uint64_t priority = (uint64_t)MIN(exact, HIGHEST_PRIORITY);
  uint32_t count = KP_LOAD(kept->count);
  bool is_full = count >= room_for(kind);
  if (is_full) {
    KP_STORE(kp_thresholds[kind], MIN(priority, priority_at(kept, 0)));
    if (priority <= priority_at(kept, 0)) {
      return 0;
    }
  }
  uint32_t place = is_full ? kept->heap[0] : count;
  begin_writing(kept, place);
  fill(&kept->meetings[place], offer, priority);
  uint32_t version = end_writing(kept, place);
  if (is_full) {
    sift_down(kept, count);
  } else {
    kept->heap[count] = (uint16_t)place;
    sift_up(kept, count);
    atomic_store_explicit(&kept->count, count + 1, memory_order_release);
  }
  return (uint64_t)version << 32 | place;
}

/* Whether a send that began after all ranks had met was followed by work, and then by one call for
 * several messages. The receivers have most likely done the same. */
static bool overlapped_work(const kp_kept_meeting *send) {
  return !send->is_adrift && send->call.sharers > 1 &&
         send->worked_since_sending > MAX(send->work_unit, kp_ticks_in_other_calls(send));
}

/* The interval of a send that overlapped work goes on to its last call, as that of a receive does,
 * so that the two ends' lists of work can be compared. */
static void complete(kp_kept_meeting *send, kp_meeting_call call, uint64_t until) {
  send->call = call;
  send->worked_since_sending = kp_work_clock(until) - send->work_clock_at_sending;
  send->in_mpi_at_end = kp_ticks_in_mpi();
  if (overlapped_work(send)) {
    end_interval(send, until);
    send->worked_since_posting = send->worked_since_sending;
    send->worked_since_sending = 0;
  }
}

void kp_meeting_complete(uint64_t ticket, kp_meeting_call call, uint64_t until) {
  sample *kept = &samples[KP_MESSAGES];
  uint32_t place = (uint32_t)ticket;
  if (KP_LOAD(kept->versions[place]) == ticket >> 32) {
    begin_writing(kept, place);
    complete(&kept->meetings[place], call, until);
    end_writing(kept, place);
  }
}

/* Samples come late, and are forgotten after a while. If the main thread replaces a meeting
 * meanwhile, its stacks are marked with another's interval, and are found anew. */
__attribute__((no_sanitize("thread"))) void kp_meetings_take_sample(const kp_sample *taken) {
  if (!kp_host_samples_add(taken)) {
    return;
  }
  for (sample *kept = samples; kept < samples + KP_MEETING_KINDS; kept++) {
    for (uint32_t place = 0, count = kept->count; place < count; place++) {
      uint64_t since = kept->meetings[place].since.ticks;
      uint64_t until = kept->meetings[place].until;
      if (until < taken->ticks && !kp_host_stacks_are_of(&kept->stacks[place], since, until)) {
        kept->stacks[place] = kp_host_stacks_between(since, until);
      }
    }
  }
}

/* A meeting that the main thread is writing meanwhile is left out. */
__attribute__((no_sanitize("thread"))) void kp_copy_meetings(kp_meeting_copy *copy) {
  copy->count = 0;
  for (const sample *kept = samples; kept < samples + KP_MEETING_KINDS; kept++) {
    uint32_t count = atomic_load_explicit(&kept->count, memory_order_acquire);
    for (uint32_t place = 0; place < count; place++) {
      uint32_t version = atomic_load(&kept->versions[place]);
      copy->meetings[copy->count] = kept->meetings[place];
      atomic_signal_fence(memory_order_seq_cst);
      if (version % 2 == 0 && version == atomic_load(&kept->versions[place])) {
        copy->stacks[copy->count++] = &kept->stacks[place];
      }
    }
  }
}
