/* Interned strings with dense ids. The table owns the text, which stays put until it is freed. */
#ifndef KP_STRING_TABLE_H
#define KP_STRING_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "formats/base/index.h"

typedef struct {
  const char *text;
  uint32_t length;
  uint32_t hash;
} kp_string;

/* All zeros is an empty table. */
typedef struct {
  kp_string *items;
  uint32_t count;
  uint32_t capacity;
  size_t bytes;
  kp_index index;
  struct kp_string_block *blocks;
} kp_string_table;

/* The key for text that is not yet in any table. It borrows the text. */
kp_string kp_string_key(const char *text, size_t length);

/* The id, or KP_NONE if it is absent. */
uint32_t kp_strings_find(const kp_string_table *table, kp_string key);

/* The id of a NUL-terminated copy, or KP_NONE when out of memory. */
uint32_t kp_strings_intern(kp_string_table *table, kp_string key);

/* Makes room for `count` strings in all. False when out of memory. */
bool kp_strings_reserve(kp_string_table *table, uint32_t count);

void kp_strings_free(kp_string_table *table);

#endif
