#include "kpreport/query/hang/rank_states.h"

#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

/* The place of `text` among the names; 0, which says least, if it is not there. */
static uint32_t choice(const char *text, const char *const *names, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    if (strcmp(text, names[i]) == 0) {
      return i;
    }
  }
  return 0;
}

static void read_standings(kp_rank_states *states) {
  const kp_profile *profile = states->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_RANKS, row);
    bool has_finished = kp_get(profile, KP_RANK_STATE, row) == KP_STATE_COMPLETE;
    if (key.tag < states->count) {
      states->ranks[key.tag].standing = has_finished ? KP_RANK_FINISHED : KP_RANK_NOT_STALLED;
      states->ranks[key.tag].node = key.node;
    }
  }
}

static void read_stalls(kp_rank_states *states, const kp_stall_tables *tables) {
  const kp_profile *profile = states->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->stalls); row++) {
    kp_key key = kp_row_key(profile, tables->stalls, row);
    if (key.label < states->count) {
      states->ranks[key.label] =
          (kp_rank_state){.standing = KP_RANK_STALLED,
                          .node = key.node,
                          .activity = choice(kp_get_text(profile, tables->activity, row),
                                             kp_stall_activity_names, KP_STALL_ACTIVITIES),
                          .name = kp_get_text(profile, tables->name, row),
                          .stack = kp_get_text(profile, tables->stack, row),
                          .time_ns = (double)kp_get(profile, tables->time, row),
                          .usual_ns = (double)kp_get(profile, tables->usual_time, row),
                          .flags = kp_get(profile, tables->flags, row)};
    }
  }
}

/* The stalled rank that a row belongs to, or NULL. */
static kp_rank_state *owner_of(const kp_rank_states *states, kp_table table, uint32_t row) {
  uint32_t rank = kp_row_key(states->profile, table, row).label;
  if (rank >= states->count || states->ranks[rank].standing != KP_RANK_STALLED) {
    return NULL;
  }
  return &states->ranks[rank];
}

static int by_awaited(const void *left, const void *right) {
  const kp_awaited *a = left;
  const kp_awaited *b = right;
  KP_ORDER_BY(a->kind, b->kind)
  KP_ORDER_BY(a->communicator, b->communicator)
  KP_ORDER_BY(a->number, b->number)
  KP_ORDER_BY(a->peer, b->peer)
  KP_ORDER_BY(a->tag, b->tag)
  return strcmp(a->stack, b->stack);
}

static void read_awaited(kp_rank_states *states, const kp_stall_tables *tables) {
  const kp_profile *profile = states->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->operations); row++) {
    kp_rank_state *rank = owner_of(states, tables->operations, row);
    if (!rank) {
      continue;
    }
    uint64_t peer = kp_get(profile, tables->operation_peer, row);
    rank->awaited = kp_xgrow(rank->awaited, rank->awaited_count, sizeof *rank->awaited);
    rank->awaited[rank->awaited_count++] =
        (kp_awaited){.kind = choice(kp_get_text(profile, tables->operation_kind, row),
                                    kp_awaited_kind_names, KP_AWAITS_KINDS),
                     .communicator = kp_get(profile, tables->operation_communicator, row),
                     .number = kp_get(profile, tables->operation_number, row),
                     .peer = peer < states->count ? (uint32_t)peer : KP_STALL_ANY,
                     .tag = (uint32_t)kp_get(profile, tables->operation_tag, row),
                     .stack = kp_get_text(profile, tables->operation_stack, row)};
  }
}

static int by_channel(const void *left, const void *right) {
  const kp_message_counts *a = left;
  const kp_message_counts *b = right;
  KP_ORDER_BY(a->communicator, b->communicator)
  KP_ORDER_BY(a->peer, b->peer)
  KP_ORDER_BY(a->tag, b->tag)
  return 0;
}

static void read_channels(kp_rank_states *states, const kp_stall_tables *tables) {
  const kp_profile *profile = states->profile;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->channels); row++) {
    kp_rank_state *rank = owner_of(states, tables->channels, row);
    if (!rank) {
      continue;
    }
    rank->channels = kp_xgrow(rank->channels, rank->channel_count, sizeof *rank->channels);
    rank->channels[rank->channel_count++] =
        (kp_message_counts){.communicator = kp_get(profile, tables->channel_communicator, row),
                            .peer = (uint32_t)kp_get(profile, tables->channel_peer, row),
                            .tag = (uint32_t)kp_get(profile, tables->channel_tag, row),
                            .sends = kp_get(profile, tables->channel_sends, row),
                            .receives = kp_get(profile, tables->channel_receives, row),
                            .send_stack = kp_get_text(profile, tables->channel_stack, row)};
  }
}

static int by_collective(const void *left, const void *right) {
  const kp_begun_collective *a = left;
  const kp_begun_collective *b = right;
  KP_ORDER_BY(a->communicator, b->communicator)
  KP_ORDER_BY(a->rank, b->rank)
  KP_ORDER_BY(b->number, a->number)
  return 0;
}

static void read_collectives(kp_rank_states *states, const kp_stall_tables *tables) {
  const kp_profile *profile = states->profile;
  uint32_t rows = kp_row_count(profile, tables->collectives);
  states->collectives = kp_xcalloc(rows, sizeof *states->collectives);
  for (uint32_t row = 0; row < rows; row++) {
    if (owner_of(states, tables->collectives, row)) {
      states->collectives[states->collective_count++] = (kp_begun_collective){
          .communicator = kp_get(profile, tables->collective_communicator, row),
          .number = kp_get(profile, tables->collective_number, row),
          .rank = kp_row_key(profile, tables->collectives, row).label,
          .size = (uint32_t)kp_get(profile, tables->collective_size, row),
          .name = kp_get_text(profile, tables->collective_name, row),
          .stack = kp_get_text(profile, tables->collective_stack, row)};
    }
  }
  qsort(states->collectives, states->collective_count, sizeof *states->collectives, by_collective);
}

kp_rank_states kp_rank_states_of(const kp_profile *profile) {
  kp_stall_tables tables = kp_stall_tables_of(&profile->schema);
  kp_rank_states states = {.profile = profile};
  if (kp_row_count(profile, tables.stalls) == 0) {
    return states;
  }
  states.count = profile->head.run_ranks;
  states.ranks = kp_xcalloc(states.count, sizeof *states.ranks);
  read_standings(&states);
  read_stalls(&states, &tables);
  read_awaited(&states, &tables);
  read_channels(&states, &tables);
  read_collectives(&states, &tables);
  for (kp_rank_state *rank = states.ranks; rank < states.ranks + states.count; rank++) {
    if (rank->awaited) {
      qsort(rank->awaited, rank->awaited_count, sizeof *rank->awaited, by_awaited);
    }
    if (rank->channels) {
      qsort(rank->channels, rank->channel_count, sizeof *rank->channels, by_channel);
    }
  }
  return states;
}

void kp_rank_states_free(kp_rank_states *states) {
  for (uint32_t rank = 0; rank < states->count; rank++) {
    free(states->ranks[rank].awaited);
    free(states->ranks[rank].channels);
  }
  free(states->ranks);
  free(states->collectives);
}

kp_collective_range kp_collectives_on(const kp_rank_states *states, uint64_t communicator) {
  size_t first = 0;
  for (size_t end = states->collective_count; first < end;) {
    size_t middle = first + (end - first) / 2;
    if (states->collectives[middle].communicator < communicator) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  size_t end = first;
  while (end < states->collective_count && states->collectives[end].communicator == communicator) {
    end++;
  }
  return (kp_collective_range){states->collectives + first, states->collectives + end};
}

const kp_message_counts *kp_counts_of(const kp_rank_state *rank, uint64_t communicator,
                                      uint32_t peer, uint32_t tag) {
  static const kp_message_counts nothing = {.send_stack = ""};
  const kp_message_counts *found = NULL;
  if (rank->channels) {
    kp_message_counts key = {.communicator = communicator, .peer = peer, .tag = tag};
    found = bsearch(&key, rank->channels, rank->channel_count, sizeof key, by_channel);
  }
  bool lists_all = rank->standing == KP_RANK_STALLED && !(rank->flags & KP_STALL_LACKS_CHANNELS);
  return found || !lists_all ? found : &nothing;
}
