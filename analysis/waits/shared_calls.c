/* A call such as MPI_Waitall ends several messages, and waits only for the latest of them. */
#include <math.h>
#include <stdlib.h>

#include "analysis/waits/estimate.h"
#include "formats/model/cost.h"

/* One end of a message. Those of one call have the same rank and, to the nanosecond, duration. */
typedef struct {
  uint64_t duration;
  uint32_t rank;
  uint32_t id;
  kp_judged_meeting *meeting;
} message_end;

static bool is_same_call(const message_end *a, const message_end *b) {
  return a->rank == b->rank && a->duration == b->duration;
}

/* The other end's longer work with the message open, if that explains much of the call. */
static double overlap_that_explains(const message_end *end) {
  double longer = end->meeting->overlapped_longer;
  return 2 * longer > (double)end->duration ? longer : 0;
}

static int by_call_and_latest_first(const void *left, const void *right) {
  const message_end *a = left;
  const message_end *b = right;
  KP_ORDER_BY(a->rank, b->rank)
  KP_ORDER_BY(a->duration, b->duration)
  KP_ORDER_BY(overlap_that_explains(b), overlap_that_explains(a))
  KP_ORDER_BY(fmax(b->meeting->posted_later, 0), fmax(a->meeting->posted_later, 0))
  KP_ORDER_BY(b->meeting->came_later, a->meeting->came_later)
  KP_ORDER_BY(a->id, b->id)
  return 0;
}

/* Lists the ends that share their call with others, and returns how many they are. */
static uint32_t list_ends(const kp_estimate *estimate, message_end *ends) {
  const kp_profile *profile = estimate->profile;
  const kp_wait_tables *tables = &estimate->tables;
  uint32_t count = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->meetings); row++) {
    kp_judged_meeting *meeting = &estimate->meetings[row];
    if (meeting->weight > 0 && meeting->share < 1 && kp_is_message(estimate, row)) {
      ends[count++] = (message_end){.duration = kp_get(profile, tables->duration, row),
                                    .rank = kp_late_rank(kp_get(profile, tables->late_worked, row)),
                                    .id = kp_row_key(profile, tables->meetings, row).tag,
                                    .meeting = meeting};
    }
  }
  return count;
}

/* If one of a call's messages was sure to be in the sample, so was the call. It then counts once,
 * with the message whose other end came latest. */
static void share_call(const message_end *first, const message_end *end) {
  bool is_certain = false;
  for (const message_end *each = first; each < end; each++) {
    is_certain |= each->meeting->weight == 1;
  }
  if (is_certain) {
    first->meeting->weight = 1;
    for (const message_end *each = first; each < end; each++) {
      each->meeting->share = each == first;
    }
  }
}

bool kp_share_calls(kp_estimate *estimate) {
  uint32_t rows = kp_row_count(estimate->profile, estimate->tables.meetings);
  for (uint32_t row = 0; row < rows; row++) {
    estimate->meetings[row].share =
        1 / fmax(kp_cell_of(estimate, estimate->tables.sharers, row), 1);
  }
  message_end *ends = calloc(rows + 1, sizeof *ends);
  if (!ends) {
    return false;
  }
  uint32_t count = list_ends(estimate, ends);
  qsort(ends, count, sizeof *ends, by_call_and_latest_first);
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    while (end < count && is_same_call(&ends[first], &ends[end])) {
      end++;
    }
    share_call(&ends[first], &ends[end]);
  }
  free(ends);
  return true;
}
