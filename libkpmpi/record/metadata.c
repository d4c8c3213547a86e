#include "libkpmpi/record/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/secrets.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"

enum { MAX_KEYS = 2000, SNAPSHOT_PATIENCE_MS = 50 };

/* A value is overwritten in place rather than kept as a label, since a program may set a new one at
 * every step. */
typedef struct {
  const kp_label *key;
  char *value;
  size_t room;
} entry;

static kp_lock lock;
static entry entries[MAX_KEYS];
static uint32_t count;

static entry *find_or_add(const char *key) {
  size_t length = kp_label_length(key);
  for (uint32_t i = 0; i < count; i++) {
    if (kp_label_is(entries[i].key, key, length)) {
      return &entries[i];
    }
  }
  const kp_label *label = count < MAX_KEYS ? kp_label_own(key) : NULL;
  if (!label) {
    return NULL;
  }
  entries[count] = (entry){.key = label, .value = ""};
  return &entries[count++];
}

static bool set_value(entry *at, const char *value) {
  size_t length = kp_label_length(value);
  if (length >= at->room) {
    char *larger = kp_keep(2 * length + 1, 1);
    if (!larger) {
      return false;
    }
    at->value = larger;
    at->room = 2 * length + 1;
  }
  at->value[length] = '\0';
  memcpy(at->value, value, length);
  return true;
}

void kp_metadata_store(const char *key, const char *value) {
  static atomic_bool warned;
  char *masked = kp_masked_metadata(key, value);
  if (!masked) {
    return;
  }
  kp_lock_take(&lock);
  entry *at = find_or_add(key);
  bool is_stored = at && set_value(at, masked);
  kp_lock_drop(&lock);
  free(masked);
  if (!is_stored) {
    kp_fact_limit(&warned, NULL, "metadata-limit",
                  "more than 2,000 keys of metadata, or no memory for more: new ones are left out");
  }
}

/* A comma starts a new pair only if a key follows it, so values may hold commas. */
static char *end_of_value(char *value) {
  char *comma = strchrnul(value, ',');
  while (*comma && comma[1] && comma[1 + strcspn(comma + 1, "=,")] != '=') {
    comma = strchrnul(comma + 1, ',');
  }
  return comma;
}

void kp_metadata_store_pairs(const char *pairs) {
  char *copy = strdup(pairs);
  for (char *rest = copy; rest && *rest;) {
    const char *key = strsep(&rest, "=");
    char *value = rest;
    rest = end_of_value(value);
    if (*rest) {
      *rest++ = '\0';
    }
    kp_metadata_store(key + strspn(key, " "), value);
  }
  free(copy);
}

/* The values become strings of the file, with the ids that follow the snapshot's labels. */
static void write_entries(const kp_snapshot *snapshot) {
  bool locked = kp_lock_within(&lock, SNAPSHOT_PATIENCE_MS);
  uint32_t written = count;
  for (uint32_t i = 0; i < written; i++) {
    kp_write_string(snapshot->writer, entries[i].value, strlen(entries[i].value));
  }
  for (uint32_t i = 0; i < written; i++) {
    if (kp_snapshot_row(snapshot, NULL, entries[i].key->id, 0)) {
      kp_write_value(snapshot->writer, KP_META_VALUE, snapshot->labels + i);
    }
  }
  if (locked) {
    kp_lock_drop(&lock);
  }
}

void kp_metadata_declare(void) { kp_declare_table(&kp_tables[KP_TABLE_META], write_entries); }
