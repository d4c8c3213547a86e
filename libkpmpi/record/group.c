#include "libkpmpi/record/group.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/record/facts.h"

static kp_lock lock;
static kp_pool pool;

uint32_t kp_group_count(void) { return kp_pool_count(&pool); }

kp_group *kp_group_at(uint32_t id) { return kp_pool_at(&pool, id, sizeof(kp_group)); }

static kp_group *add_group(const kp_group *key, const kp_label *label) {
  kp_lock_take(&lock);
  kp_group *group = label ? kp_pool_next(&pool, sizeof *group) : NULL;
  if (group) {
    group->label = label;
    group->space = key->space;
    group->space_name = key->space_name;
    group->node = key->node;
    group->id = kp_group_count();
    kp_pool_publish(&pool);
  }
  kp_lock_drop(&lock);
  return group;
}

static kp_group *find_or_add(kp_map *groups, const kp_group *key, const char *label, bool own,
                             bool *added) {
  size_t length = kp_label_length(label);
  uint64_t hash = kp_hash_bytes(
      label, length, (uint64_t)key->node->id << 40 ^ (uint64_t)key->space_name->id << 18);
  uint64_t probe = hash;
  kp_group *group = NULL;
  do {
    group = kp_map_next(groups, hash, &probe);
  } while (group && !(group->node == key->node && group->space == key->space &&
                      kp_label_is(group->label, label, length)));
  if (!group && kp_group_count() < (own ? 3U : 1U) * KP_MAX_NAMED_ROWS && kp_map_reserve(groups)) {
    group = add_group(key, own ? kp_label_own(label) : kp_label_intern(label, length));
    *added = group != NULL;
    if (group) {
      kp_map_insert(groups, hash, group);
    }
  }
  return group;
}

kp_group *kp_group_of(kp_map *groups, kp_node *node, kp_space *space, const kp_label *space_name,
                      const char *label, bool *added) {
  static atomic_bool warned;
  kp_group key;
  key.node = node;
  key.space = space;
  key.space_name = space_name;
  kp_group *group = find_or_add(groups, &key, label, false, added);
  if (!group) {
    kp_fact_limit(&warned, node, "allocation-limit",
                  "more than 250,000 pairs of View label and path, or no memory for more: new ones "
                  "are counted under [other]; do labels carry a step number?");
    group = find_or_add(groups, &key, KP_OTHER_LABEL, true, added);
  }
  return group;
}
