#include "libkpmpi/mpi/reduce/tree.h"

#include <stdlib.h>
#include <string.h>

#include "formats/buffer.h"
#include "formats/decode.h"
#include "formats/encode.h"
#include "formats/merge.h"

/* One rank's profile costs a fraction of a merged one to pack and to merge, so the lowest level of
 * the tree is wide. */
enum { GROUP = 8 };
enum { PIECE = 1 << 20, PING_PONGS = 8 };

/* Precedes a profile, which follows in pieces. */
typedef struct {
  uint64_t size; /* 0 if there is none */
  uint64_t ids_differ;
  char run_id[KP_RUN_ID_SIZE];
} envelope;

static uint32_t parent_of(const kp_rank_tree *tree) {
  return tree->rank % GROUP ? tree->rank - tree->rank % GROUP : tree->rank & (tree->rank - 1);
}

/* The children of a group's first rank are the rest of its group, and then rank + 8, rank + 16,
 * rank + 32 and so on. */
static uint64_t step_to_child(uint32_t index) {
  return index < GROUP ? index + 1 : (uint64_t)GROUP << (index + 1 - GROUP);
}

static uint32_t child_of(const kp_rank_tree *tree, uint32_t index) {
  return tree->rank + (uint32_t)step_to_child(index);
}

static uint32_t child_count(const kp_rank_tree *tree) {
  uint32_t count = 0;
  while (tree->rank % GROUP == 0 && tree->rank + step_to_child(count) < tree->size &&
         !(tree->rank & step_to_child(count))) {
    count++;
  }
  return count;
}

static size_t piece_at(uint64_t offset, uint64_t size) {
  return size - offset < PIECE ? (size_t)(size - offset) : PIECE;
}

void kp_subtree_free(kp_subtree *own) {
  kp_profile_free(own->profile);
  kp_profile_free(own->spare);
  own->profile = own->spare = NULL;
}

static void decode_into_spare(kp_subtree *own, const uint8_t *data, size_t size) {
  kp_error error;
  own->spare = kp_profile_decode_whole(data, size, own->spare, &error);
}

/* With no memory for a profile, its pieces still have to be taken off the sender. */
static bool receive_profile(const kp_rank_tree *tree, uint32_t child, uint64_t size,
                            kp_subtree *own) {
  static uint8_t discarded[PIECE];
  uint8_t *data = own->profile && size ? malloc(size) : NULL;
  bool whole = data != NULL;
  for (uint64_t offset = 0; offset < size; offset += PIECE) {
    whole &= tree->link->receive(child, data ? data + offset : discarded, piece_at(offset, size));
  }
  if (whole) {
    decode_into_spare(own, data, size);
  }
  free(data);
  return whole && own->spare;
}

static void absorb(const kp_rank_tree *tree, uint32_t child, kp_subtree *own) {
  envelope theirs;
  if (!tree->link->receive(child, &theirs, sizeof theirs)) {
    theirs = (envelope){0};
  }
  if (!own->run_id[0]) {
    memcpy(own->run_id, theirs.run_id, sizeof own->run_id);
  }
  own->ids_differ |= theirs.ids_differ || (theirs.run_id[0] && strcmp(own->run_id, theirs.run_id));
  if (!receive_profile(tree, child, theirs.size, own) ||
      !kp_profile_merge(own->profile, own->spare)) {
    kp_subtree_free(own);
  }
}

static void send_up(const kp_rank_tree *tree, const kp_subtree *own, const kp_buffer *bytes) {
  envelope ours = {.size = bytes->size, .ids_differ = own->ids_differ};
  memcpy(ours.run_id, own->run_id, sizeof ours.run_id);
  tree->link->send(parent_of(tree), &ours, sizeof ours);
  for (uint64_t offset = 0; offset < ours.size; offset += PIECE) {
    tree->link->send(parent_of(tree), bytes->data + offset, piece_at(offset, ours.size));
  }
}

/* Stored, not deflated: any interconnect is quicker than zlib. */
static void pass_up(const kp_rank_tree *tree, kp_subtree *own) {
  kp_buffer bytes = {0};
  if (own->profile) {
    const kp_head *head = &own->profile->head;
    kp_origin origin = {.run = kp_run_key(head->run_id),
                        .rank = head->merged ? KP_ALL_RANKS : head->first_rank};
    bool encoded = kp_profile_encode(own->profile, origin, false, kp_buffer_append, &bytes);
    bytes.size = encoded ? bytes.size : 0;
  }
  kp_subtree_free(own);
  send_up(tree, own, &bytes);
  free(bytes.data);
}

void kp_tree_prepare(const kp_rank_tree *tree, kp_subtree *own) {
  if (!own->encoded || (tree->rank != 0 && child_count(tree) == 0)) {
    return;
  }
  kp_error error;
  own->profile = kp_profile_decode_whole(own->encoded->data, own->encoded->size, NULL, &error);
  if (own->profile && kp_profile_promote(own->profile)) {
    /* The children's rows are likely to be this rank's own. */
    decode_into_spare(own, own->encoded->data, own->encoded->size);
  } else {
    kp_subtree_free(own);
  }
  own->encoded = NULL;
}

void kp_tree_gather(const kp_rank_tree *tree, kp_subtree *own) {
  kp_tree_prepare(tree, own);
  if (own->encoded) {
    send_up(tree, own, own->encoded);
    return;
  }
  for (uint32_t index = 0; index < child_count(tree); index++) {
    absorb(tree, child_of(tree, index), own);
  }
  kp_profile_free(own->spare);
  own->spare = NULL;
  if (tree->rank != 0) {
    pass_up(tree, own);
  }
}

bool kp_tree_spread(const kp_rank_tree *tree, void *data, size_t size) {
  bool arrived = tree->rank == 0 || tree->link->receive(parent_of(tree), data, size);
  for (uint32_t index = child_count(tree); index-- > 0;) {
    tree->link->send(child_of(tree, index), data, size);
  }
  return arrived;
}

/* The child read its clock within the round trip, so the shortest one bounds the error best. */
static void measure_child(const kp_rank_tree *tree, uint32_t child, uint64_t (*clock)(void),
                          kp_clock_offset own) {
  kp_clock_offset best = {0, UINT64_MAX};
  for (int i = 0; i < PING_PONGS; i++) {
    uint64_t theirs = 0;
    uint64_t before = clock();
    tree->link->send(child, &theirs, sizeof theirs);
    bool answered = tree->link->receive(child, &theirs, sizeof theirs);
    uint64_t half = (clock() - before + 1) / 2;
    if (answered && own.error != UINT64_MAX && own.error + half < best.error) {
      best = (kp_clock_offset){own.offset + (int64_t)(before + half - theirs), own.error + half};
    }
  }
  tree->link->send(child, &best, sizeof best);
}

bool kp_tree_align_clocks(const kp_rank_tree *tree, uint64_t (*clock)(void),
                          kp_clock_offset *result) {
  *result = (kp_clock_offset){0, 0};
  for (int i = 0; tree->rank != 0 && i < PING_PONGS; i++) {
    uint64_t now = 0;
    tree->link->receive(parent_of(tree), &now, sizeof now);
    now = clock();
    tree->link->send(parent_of(tree), &now, sizeof now);
  }
  if (tree->rank != 0 && !tree->link->receive(parent_of(tree), result, sizeof *result)) {
    result->error = UINT64_MAX;
  }
  for (uint32_t index = child_count(tree); index-- > 0;) {
    measure_child(tree, child_of(tree, index), clock, *result);
  }
  return result->error != UINT64_MAX;
}
