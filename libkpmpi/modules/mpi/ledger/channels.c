#include "libkpmpi/modules/mpi/ledger/channels.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/modules/mpi/waits/declared_tables.h"

/* Each has an index of twice its size, whose slots hold a place plus one. */
enum { MAX_PEERS = 512, MAX_CHANNELS = 1024 };

static kp_peer peers[MAX_PEERS];
static uint16_t peer_index[2 * MAX_PEERS];
static _Atomic uint32_t peer_count;
static kp_peer other_peers = {.rank = KP_MPI_ANY};

static kp_channel channels[MAX_CHANNELS];
static uint16_t channel_index[2 * MAX_CHANNELS];
static _Atomic uint32_t channel_count;
static atomic_bool channels_are_cut;

static struct {
  uint64_t messages;
  uint64_t bytes;
} sizes[65];

kp_peer *kp_other_peers(void) { return &other_peers; }

static kp_peer *peer_of(uint32_t rank) {
  uint32_t slot = (uint32_t)kp_hash_mix(rank, 0) % (2 * MAX_PEERS);
  for (; peer_index[slot]; slot = (slot + 1) % (2 * MAX_PEERS)) {
    if (peers[peer_index[slot] - 1].rank == rank) {
      return &peers[peer_index[slot] - 1];
    }
  }
  if (rank == KP_MPI_ANY || peer_count == MAX_PEERS) {
    return &other_peers;
  }
  kp_peer *peer = &peers[peer_count];
  uint64_t own = kp_self()->rank;
  peer->rank = rank;
  peer->sent.identity = kp_hash_mix(own << 32 | rank, 1);
  peer->received.identity = kp_hash_mix((uint64_t)rank << 32 | own, 1);
  peer_index[slot] = (uint16_t)++peer_count;
  return peer;
}

__attribute__((noinline)) static kp_channel *
add_channel(uint32_t slot, const kp_communicator *communicator, int32_t peer, int32_t tag) {
  static kp_channel stand_in;
  bool has_room = channel_count < MAX_CHANNELS;
  kp_channel *channel = has_room ? &channels[channel_count] : &stand_in;
  uint32_t rank = kp_world_rank(communicator, peer);
  *channel =
      (kp_channel){.counts = {.communicator = communicator->id, .peer = rank, .tag = (uint32_t)tag},
                   .local_peer = peer,
                   .peer = peer_of(rank)};
  if (has_room) {
    channel_index[slot] = (uint16_t)++channel_count;
  } else {
    KP_STORE(channels_are_cut, true);
  }
  return channel;
}

kp_channel *kp_channel_of(const kp_communicator *communicator, int32_t peer, int32_t tag) {
  uint64_t key = communicator->id + ((uint64_t)(uint32_t)peer << 20) + (uint32_t)tag;
  uint32_t slot = (uint32_t)(key * 0x9e3779b97f4a7c15U >> 48) % (2 * MAX_CHANNELS);
  for (; channel_index[slot]; slot = (slot + 1) % (2 * MAX_CHANNELS)) {
    kp_channel *channel = &channels[channel_index[slot] - 1];
    if (channel->local_peer == peer && channel->counts.tag == (uint32_t)tag &&
        channel->counts.communicator == communicator->id) {
      return channel;
    }
  }
  return add_channel(slot, communicator, peer, tag);
}

void kp_count_received(kp_peer *peer, uint64_t bytes) {
  int bits = bytes ? 64 - __builtin_clzll(bytes) : 0;
  sizes[bits].messages++;
  sizes[bits].bytes += bytes;
  peer->received.messages++;
  peer->received_bytes += bytes;
}

__attribute__((no_sanitize("thread"))) static void write_peer(const kp_snapshot *snapshot,
                                                              const kp_peer *peer) {
  const kp_wait_tables *tables = &kp_declared_waits;
  if (peer->received.messages > 0 && kp_snapshot_row(snapshot, NULL, peer->rank, kp_self()->rank)) {
    kp_snapshot_cell(snapshot, tables->peer_messages, peer->received.messages);
    kp_snapshot_cell(snapshot, tables->peer_bytes, peer->received_bytes);
    kp_snapshot_cell(snapshot, tables->peer_time,
                     kp_ticks_to_ns(peer->received_ticks, snapshot->rate));
  }
}

void kp_write_peers(const kp_snapshot *snapshot) {
  for (uint32_t i = 0, count = peer_count; i < count; i++) {
    write_peer(snapshot, &peers[i]);
  }
  write_peer(snapshot, &other_peers);
}

__attribute__((no_sanitize("thread"))) void kp_write_message_sizes(const kp_snapshot *snapshot) {
  for (uint32_t bits = 0; bits <= 64; bits++) {
    if (sizes[bits].messages > 0 && kp_snapshot_row(snapshot, NULL, 0, bits)) {
      kp_snapshot_cell(snapshot, kp_declared_waits.size_messages, sizes[bits].messages);
      kp_snapshot_cell(snapshot, kp_declared_waits.size_bytes, sizes[bits].bytes);
    }
  }
}

__attribute__((no_sanitize("thread"))) bool kp_mpi_channel_at(uint32_t index,
                                                              kp_mpi_channel_view *channel) {
  if (index >= channel_count) {
    return false;
  }
  *channel = channels[index].counts;
  return true;
}

bool kp_mpi_channels_are_cut(void) { return channels_are_cut; }
