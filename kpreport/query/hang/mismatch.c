#include "kpreport/query/hang/mismatch.h"

#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

static int by_turn(const void *left, const void *right) {
  const kp_begun_collective *a = *(const kp_begun_collective *const *)left;
  const kp_begun_collective *b = *(const kp_begun_collective *const *)right;
  KP_ORDER_BY(a->number, b->number)
  KP_ORDER_BY(strcmp(a->name, b->name), 0)
  KP_ORDER_BY(a->rank, b->rank)
  return 0;
}

/* Among calls of one turn, sorted by name: the name of most ranks and that of the fewest. */
static kp_mismatch compare_turn(const kp_begun_collective *const *calls, size_t count) {
  kp_mismatch found = {.number = calls[0]->number};
  size_t most = 0;
  size_t fewest = SIZE_MAX;
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && strcmp(calls[end]->name, calls[first]->name) == 0) {
      end++;
    }
    if (end - first > most) {
      most = end - first;
      found.usual = calls[first];
    }
    if (end - first <= fewest) {
      fewest = end - first;
      found.odd = calls[first];
    }
  }
  found.is_tie = most == fewest;
  return found.usual == found.odd ? (kp_mismatch){0} : found;
}

/* The same rank's collective before this one, or NULL if that is no longer known. */
static const kp_begun_collective *previous(kp_collective_range range,
                                           const kp_begun_collective *call) {
  const kp_begun_collective *before = call + 1;
  bool follows = before < range.end && before->rank == call->rank;
  return follows && before->number + 1 == call->number ? before : NULL;
}

static bool same_call(const kp_begun_collective *a, const kp_begun_collective *b) {
  return strcmp(a->name, b->name) == 0 && strcmp(a->stack, b->stack) == 0;
}

/* A rank that skips a collective is one turn ahead from then on. MPI lets that pass for as long as
 * the names agree, so the calling lines tell where it began. */
static const kp_begun_collective *first_skipped(kp_collective_range range, kp_mismatch found) {
  const kp_begun_collective *usual = found.usual;
  for (const kp_begun_collective *odd = previous(range, found.odd); odd;
       odd = previous(range, odd)) {
    const kp_begun_collective *before = previous(range, usual);
    if (before && same_call(odd, before)) {
      return usual;
    }
    if (!before || !same_call(odd, usual)) {
      return found.usual;
    }
    usual = before;
  }
  return usual->number == 1 ? usual : found.usual;
}

static kp_mismatch find_on(kp_collective_range range) {
  const kp_begun_collective **calls =
      kp_xcalloc((size_t)(range.end - range.first), sizeof(const kp_begun_collective *));
  size_t count = 0;
  for (const kp_begun_collective *call = range.first; call < range.end; call++) {
    if (call->name[0]) {
      calls[count++] = call;
    }
  }
  qsort(calls, count, sizeof(const kp_begun_collective *), by_turn);
  kp_mismatch found = {0};
  for (size_t first = 0, end = 0; first < count && !found.usual; first = end) {
    while (end < count && calls[end]->number == calls[first]->number) {
      end++;
    }
    found = compare_turn(calls + first, end - first);
  }
  free(calls);
  if (found.usual) {
    found.usual = first_skipped(range, found);
  }
  return found;
}

static int by_value(const void *left, const void *right) {
  KP_ORDER_BY(*(const uint64_t *)left, *(const uint64_t *)right)
  return 0;
}

kp_mismatch kp_find_mismatch(const kp_rank_states *states) {
  uint64_t *awaited = NULL;
  size_t count = 0;
  for (const kp_rank_state *rank = states->ranks; rank < states->ranks + states->count; rank++) {
    for (uint32_t i = 0; i < rank->awaited_count; i++) {
      if (rank->awaited[i].kind == KP_AWAITS_COLLECTIVE) {
        awaited = kp_xgrow(awaited, count, sizeof *awaited);
        awaited[count++] = rank->awaited[i].communicator;
      }
    }
  }
  if (awaited) {
    qsort(awaited, count, sizeof *awaited, by_value);
  }
  kp_mismatch found = {0};
  for (size_t i = 0; i < count && !found.usual; i++) {
    if (i == 0 || awaited[i] != awaited[i - 1]) {
      found = find_on(kp_collectives_on(states, awaited[i]));
    }
  }
  free(awaited);
  return found;
}
