#include "libkpmpi/modules/mpi/ledger/communicators.h"

#include "formats/base/hash.h"
#include "libkpmpi/core/identity.h"

enum { MAX_COMMUNICATORS = 1024, TRANSLATIONS = 1024 };

kp_mpi_objects kp_mpi;
uintptr_t kp_null_request;
kp_communicator *kp_communicator_hints[1 << KP_COMMUNICATOR_HINT_BITS];

static kp_communicator communicators[MAX_COMMUNICATORS];
static _Atomic uint32_t count;

/* A translation can take a search through all ranks. */
static struct translation {
  uint64_t communicator;
  int32_t peer;
  uint32_t world_rank;
} translations[TRANSLATIONS];

/* Later communicators with the same members may go on counting where a freed one stopped. */
static bool is_free(const kp_communicator *entry) {
  return !entry->is_alive && !(entry->is_known_by_members && entry->counter == entry);
}

static kp_communicator *add(uintptr_t handle) {
  kp_communicator *entry = communicators;
  while (entry < communicators + count && !is_free(entry)) {
    entry++;
  }
  if (entry == communicators + MAX_COMMUNICATORS) {
    return NULL;
  }
  *entry = (kp_communicator){.handle = handle, .counter = entry};
  if (!kp_mpi.describe(handle, &entry->group, &entry->is_alive)) {
    return NULL;
  }
  entry->has_all_ranks = entry->group.size == kp_self()->size;
  entry->is_alive = true;
  count += entry == communicators + count;
  return entry;
}

/* Nothing but the members is known of a communicator that was made unseen. Those with the same
 * members count as one: a correct program calls their blocking collectives in one order. */
kp_communicator *kp_communicator_find(uintptr_t handle) {
  for (kp_communicator *entry = communicators; entry < communicators + count; entry++) {
    if (entry->handle == handle && entry->is_alive) {
      return entry;
    }
  }
  kp_communicator *added = add(handle);
  if (!added || added->group.is_world) {
    return added;
  }
  added->id = added->group.members | 1;
  for (kp_communicator *entry = communicators; entry < communicators + count; entry++) {
    if (entry->is_known_by_members && entry->counter == entry && entry->id == added->id) {
      added->counter = entry;
    }
  }
  added->is_known_by_members = true;
  return added;
}

void kp_communicator_made(uintptr_t handle, uint64_t parent_id, uint64_t number) {
  kp_communicator *added = add(handle);
  if (added) {
    added->id = kp_hash_mix(kp_hash_mix(parent_id, number), added->group.members) | 1;
  }
}

uint32_t kp_translate_rank(const kp_communicator *communicator, int32_t peer) {
  struct translation *known = &translations[(communicator->id + (uint32_t)peer) % TRANSLATIONS];
  if (known->communicator != communicator->id || known->peer != peer) {
    if (!communicator->is_alive) {
      return KP_MPI_ANY;
    }
    *known =
        (struct translation){communicator->id, peer, kp_mpi.world_rank(communicator->handle, peer)};
  }
  return known->world_rank;
}

__attribute__((no_sanitize("thread"))) bool
kp_mpi_communicator_at(uint32_t index, kp_mpi_communicator_view *communicator) {
  if (index >= count) {
    return false;
  }
  const kp_communicator *entry = &communicators[index];
  bool is_listed = entry->counter == entry && (entry->is_alive || entry->is_known_by_members);
  *communicator = (kp_mpi_communicator_view){.id = entry->id,
                                             .size = is_listed ? entry->group.size : 0,
                                             .collectives = entry->collectives};
  for (uint32_t i = 0; i < KP_MPI_RECENT_COLLECTIVES; i++) {
    communicator->recent[i] = entry->recent[i];
  }
  return true;
}
