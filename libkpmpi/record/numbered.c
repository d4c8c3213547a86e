#include "libkpmpi/record/numbered.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/record/facts.h"

static kp_lock lock;
static kp_map families; /* by a 64-bit hash, which is taken for their identity */

/* Families multiply where they nest, or where each member has many children. So they get smaller as
 * the entries near their limit, past which every new label would end in [other]. */
static uint32_t size_of_a_full_family(uint32_t entries) {
  if (entries < KP_MAX_NAMED_ROWS / 5) {
    return 2000;
  }
  return entries < KP_MAX_NAMED_ROWS / 2 ? 50 : 4;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }

enum { LONGEST_HEX_WORD = 64 };

static bool is_in_word(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

/* Sets *number to the next number and returns its end. Both are `end` if there is none. A number is
 * decimal, or starts with "0x", or is a word of three or more hexadecimal digits, such as "c0f". */
static const char *find_number(const char *start, const char *end, const char **number) {
  const char *text = start;
  while (text < end && !is_digit(*text)) {
    text++;
  }
  *number = text;
  bool (*is_part)(char) = is_digit;
  if (end - text > 2 && text[0] == '0' && text[1] == 'x' && is_hex_digit(text[2])) {
    is_part = is_hex_digit;
    text += 2;
  }
  while (text < end && is_part(*text)) {
    text++;
  }
  const char *word = *number;
  const char *word_end = text;
  while (word > start && is_hex_digit(word[-1])) {
    word--;
  }
  while (word_end < end && word_end - word < LONGEST_HEX_WORD && is_hex_digit(*word_end)) {
    word_end++;
  }
  bool is_whole_word =
      (word == start || !is_in_word(word[-1])) && (word_end == end || !is_in_word(*word_end));
  if (*number < end && is_whole_word && word_end - word >= 3) {
    *number = word;
    return word_end;
  }
  return text;
}

static kp_family *find_or_add(uint64_t hash) {
  uint64_t probe = hash;
  kp_family *family = kp_map_next(&families, hash, &probe);
  if (!family && kp_map_reserve(&families)) {
    family = kp_keep(sizeof *family, _Alignof(kp_family));
    if (family) {
      kp_map_insert(&families, hash, family);
    }
  }
  return family;
}

kp_family *kp_full_family_of(const char *label, size_t length, uint64_t place, uint32_t entries) {
  uint64_t hash = kp_hash_mix(place, 0);
  bool has_number = false;
  for (const char *end = label + length, *number = NULL; label < end;) {
    const char *rest = find_number(label, end, &number);
    hash = kp_hash_bytes(label, (size_t)(number - label), hash) + (number < end);
    has_number |= number < end;
    label = rest;
  }
  if (!has_number) {
    return NULL;
  }
  kp_lock_take(&lock);
  kp_family *family = find_or_add(hash);
  bool is_full = family && family->members >= size_of_a_full_family(entries);
  if (family && !is_full) {
    family->members++;
  }
  kp_lock_drop(&lock);
  return is_full ? family : NULL;
}

const kp_label *kp_shared_label(const char *label, size_t length, const kp_node *node) {
  static atomic_bool warned;
  static char buffer[KP_MAX_LABEL + 1];
  kp_fact_limit(&warned, node, "numbered-labels",
                "very many labels differ only in a number, so further ones are counted together "
                "under a label with [n] in place of the number");
  kp_lock_take(&lock);
  kp_phrase text = kp_phrase_in(buffer, sizeof buffer);
  for (const char *end = label + length, *number = NULL; label < end;) {
    const char *rest = find_number(label, end, &number);
    kp_phrase_bytes(&text, label, (size_t)(number - label));
    kp_phrase_add(&text, number < end ? "[n]" : "");
    label = rest;
  }
  const kp_label *shared = kp_label_own(buffer);
  kp_lock_drop(&lock);
  return shared;
}
