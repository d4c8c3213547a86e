#include "kpreport/read/report/node_list.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

/* One for each id that is mentioned. */
typedef struct kp_node_slot {
  kp_span text; /* of the node, once it is seen */
  uint32_t parent;
  uint32_t row;
  uint32_t depth;
} slot;

/* Ids are numbers or text. */
static bool key_of(const cJSON *id, kp_string *key) {
  if (cJSON_IsString(id)) {
    *key = kp_string_key(id->valuestring, strlen(id->valuestring));
  } else if (cJSON_IsNumber(id)) {
    *key = kp_string_key((const char *)&id->valuedouble, sizeof id->valuedouble);
  }
  return cJSON_IsString(id) || cJSON_IsNumber(id);
}

static bool find_slot(kp_node_list *list, const cJSON *item, const char *name, uint32_t *index) {
  uint32_t known = list->ids.count;
  kp_string key = {0};
  if (!key_of(cJSON_GetObjectItemCaseSensitive(item, name), &key)) {
    return KP_FAIL(list->error, "a node has no \"%s\"", name);
  }
  if (list->ids.count >= KP_MAX_ROWS - 1) {
    return KP_FAIL(list->error, "it passes the limit of %d nodes", KP_MAX_ROWS);
  }
  *index = kp_strings_intern(&list->ids, key);
  kp_check_memory(*index != KP_NONE);
  if (*index == known) {
    list->slots = kp_xgrow(list->slots, known, sizeof *list->slots);
    list->slots[known] = (slot){.parent = KP_NONE, .row = KP_NONE};
  }
  return true;
}

static bool add_node(kp_node_list *list, slot *node, const cJSON *item) {
  const slot *parent = node->parent == KP_NONE ? NULL : &list->slots[node->parent];
  node->depth = parent ? parent->depth + 1 : 1;
  if (node->depth > KP_MAX_PATH) {
    return KP_FAIL(list->error, "its nodes pass the limit of %d levels", KP_MAX_PATH);
  }
  node->row = list->add(item, parent ? parent->row : KP_ROOT, list->context);
  return node->row != KP_NONE;
}

static bool take_node(kp_node_list *list, const cJSON *item, kp_span text) {
  uint32_t own = 0;
  uint32_t parent = KP_NONE;
  if (!find_slot(list, item, "id", &own) ||
      (!cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(item, list->parent_key)) &&
       !find_slot(list, item, list->parent_key, &parent))) {
    return false;
  }
  slot *node = &list->slots[own];
  if (node->text.begin) {
    return KP_FAIL(list->error, "two nodes have the same id");
  }
  node->text = text;
  node->parent = parent;
  if (parent != KP_NONE && list->slots[parent].row == KP_NONE) {
    return true; /* It waits for its parent. */
  }
  return add_node(list, node, item);
}

/* Adds a node that came before its parent, after the ancestors that it waits for. */
static bool add_late(kp_node_list *list, slot *node) {
  slot *chain[KP_MAX_PATH];
  size_t length = 0;
  for (slot *at = node; at->row == KP_NONE; at = &list->slots[at->parent]) {
    if (length == KP_MAX_PATH) {
      return KP_FAIL(list->error,
                     "line %zu: its nodes hold a cycle, or pass the limit of %d levels",
                     kp_span_line(node->text), KP_MAX_PATH);
    }
    chain[length++] = at;
    if (!list->slots[at->parent].text.begin) {
      if (!list->orphans_are_top) {
        return KP_FAIL(list->error, "line %zu: this node's parent is not in the list",
                       kp_span_line(at->text));
      }
      at->parent = KP_NONE;
      break;
    }
  }
  while (length-- > 0) {
    cJSON *item = kp_allocated(kp_span_parse(chain[length]->text, list->error)); /* parsed before */
    bool added = add_node(list, chain[length], item);
    cJSON_Delete(item);
    if (!added) {
      return kp_span_blame(chain[length]->text, list->error);
    }
  }
  return true;
}

bool kp_node_list_read(kp_node_list *list, kp_span array) {
  kp_span_walk walk = kp_span_enter_list(array, list->error);
  while (kp_span_next(&walk, list->error)) {
    cJSON *item = kp_span_parse(walk.value, list->error);
    walk.failed = !item || !take_node(list, item, walk.value);
    if (item && walk.failed) {
      kp_span_blame(walk.value, list->error);
    }
    cJSON_Delete(item);
  }
  for (uint32_t i = 0; !walk.failed && i < list->ids.count; i++) {
    slot *node = &list->slots[i];
    walk.failed = node->text.begin && !add_late(list, node);
  }
  return !walk.failed;
}

uint32_t kp_node_list_find(const kp_node_list *list, const cJSON *id) {
  kp_string key = {0};
  uint32_t index = key_of(id, &key) ? kp_strings_find(&list->ids, key) : KP_NONE;
  return index == KP_NONE ? KP_NONE : list->slots[index].row;
}

void kp_node_list_free(kp_node_list *list) {
  kp_strings_free(&list->ids);
  free(list->slots);
}
