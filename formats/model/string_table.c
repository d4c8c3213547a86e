#include "formats/model/string_table.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"

enum { BLOCK_BYTES = 32 << 10 };

struct kp_string_block {
  struct kp_string_block *next;
  size_t used;
  size_t size;
  char text[];
};

kp_string kp_string_key(const char *text, size_t length) {
  return (kp_string){text, (uint32_t)length, (uint32_t)kp_hash_bytes(text, length, 0)};
}

uint32_t kp_strings_find(const kp_string_table *table, kp_string key) {
  uint32_t probe = key.hash;
  uint32_t id = KP_NONE;
  while ((id = kp_index_next(&table->index, key.hash, &probe)) != KP_NONE) {
    const kp_string *item = &table->items[id];
    if (item->length == key.length && memcmp(item->text, key.text, key.length) == 0) {
      break;
    }
  }
  return id;
}

static const char *store(kp_string_table *table, kp_string key) {
  struct kp_string_block *block = table->blocks;
  size_t needed = (size_t)key.length + 1;
  if (!block || block->size - block->used < needed) {
    size_t size = needed > BLOCK_BYTES / 8 ? needed : BLOCK_BYTES;
    block = malloc(sizeof *block + size);
    if (!block) {
      return NULL;
    }
    /* A long string gets a block of its own, behind the one that is being filled. */
    struct kp_string_block **link =
        table->blocks && size == needed ? &table->blocks->next : &table->blocks;
    *block = (struct kp_string_block){*link, 0, size};
    *link = block;
  }
  char *copy = block->text + block->used;
  memcpy(copy, key.text, key.length);
  copy[key.length] = '\0';
  block->used += needed;
  return copy;
}

bool kp_strings_reserve(kp_string_table *table, uint32_t count) {
  if (count > table->capacity) {
    uint32_t capacity = count + count / 2 + 64;
    kp_string *items = realloc(table->items, capacity * sizeof *items);
    if (!items) {
      return false;
    }
    table->items = items;
    table->capacity = capacity;
  }
  return kp_index_reserve(&table->index, count);
}

uint32_t kp_strings_intern(kp_string_table *table, kp_string key) {
  uint32_t id = kp_strings_find(table, key);
  if (id != KP_NONE) {
    return id;
  }
  if (table->count == table->capacity && !kp_strings_reserve(table, table->count + 1)) {
    return KP_NONE;
  }
  key.text = store(table, key);
  if (!key.text || !kp_index_insert(&table->index, key.hash, table->count)) {
    return KP_NONE;
  }
  table->items[table->count] = key;
  table->bytes += key.length;
  return table->count++;
}

void kp_strings_free(kp_string_table *table) {
  while (table->blocks) {
    struct kp_string_block *next = table->blocks->next;
    free(table->blocks);
    table->blocks = next;
  }
  free(table->items);
  kp_index_free(&table->index);
  *table = (kp_string_table){0};
}
