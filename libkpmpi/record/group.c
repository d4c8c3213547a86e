#include "libkpmpi/record/group.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/numbered.h"

static kp_lock lock;
static kp_pool pool;

uint32_t kp_group_count(void) { return kp_pool_count(&pool); }

kp_group *kp_group_at(uint32_t id) { return kp_pool_at(&pool, id, sizeof(kp_group)); }

/* Where a View is allocated. */
typedef struct {
  kp_node *node;
  kp_space *space;
  const kp_label *space_name;
} place;

/* Shared and [other] groups may pass the limit on named ones. */
enum { MAX_GROUPS = 3 * KP_MAX_NAMED_ROWS };

static uint64_t number_of(place at) {
  return (uint64_t)at.node->id << 40 ^ (uint64_t)at.space_name->id << 18;
}

static kp_group *find(const kp_map *groups, place at, const char *label, size_t length) {
  uint64_t hash = kp_hash_bytes(label, length, number_of(at));
  uint64_t probe = hash;
  kp_group *group = NULL;
  do {
    group = kp_map_next(groups, hash, &probe);
  } while (group && !(group->node == at.node && group->space == at.space &&
                      kp_label_is(group->label, label, length)));
  return group;
}

static kp_group *add(kp_map *groups, place at, const kp_label *label, bool *added) {
  if (!label || kp_group_count() >= MAX_GROUPS || !kp_map_reserve(groups)) {
    return NULL;
  }
  kp_lock_take(&lock);
  kp_group *group = kp_pool_next(&pool, sizeof *group);
  if (group) {
    group->label = label;
    group->space = at.space;
    group->space_name = at.space_name;
    group->node = at.node;
    group->id = kp_group_count();
    kp_pool_publish(&pool);
    kp_map_insert(groups, kp_hash_bytes(label->text, label->length, number_of(at)), group);
    *added = true;
  }
  kp_lock_drop(&lock);
  return group;
}

static kp_group *add_or_share(kp_map *groups, place at, const char *label, size_t length,
                              bool *added) {
  static atomic_bool warned;
  kp_family *family = kp_full_family_of(label, length, ~number_of(at), kp_group_count());
  kp_group *group = NULL;
  if (family) {
    if (!family->shared) {
      family->shared = add(groups, at, kp_shared_label(label, length, at.node), added);
    }
    group = family->shared;
  } else if (kp_group_count() < KP_MAX_NAMED_ROWS) {
    group = add(groups, at, kp_label_intern(label, length), added);
  }
  if (group) {
    return group;
  }
  kp_fact_limit(&warned, at.node, "allocation-limit",
                "more than 250,000 pairs of View label and path, or no memory for more: new ones "
                "are counted under [other]");
  group = find(groups, at, KP_OTHER_LABEL, strlen(KP_OTHER_LABEL));
  return group ? group : add(groups, at, kp_label_own(KP_OTHER_LABEL), added);
}

kp_group *kp_group_of(kp_map *groups, kp_node *node, kp_space *space, const kp_label *space_name,
                      const char *label, bool *added) {
  place at = {node, space, space_name};
  size_t length = kp_label_length(label);
  kp_group *group = find(groups, at, label, length);
  return group ? group : add_or_share(groups, at, label, length, added);
}
