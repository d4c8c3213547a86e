/* Finds the profiles in the bytes of a .kpt file, without decoding them. */
#ifndef KP_SCAN_H
#define KP_SCAN_H

#include "formats/kpt/chunk.h"
#include "formats/model/profile.h"

/* An empty chunk by which a writer says that it will append further snapshots. One of those that is
 * cut short by the end of the file is then no damage: the writer was killed, or is still at it. */
#define KP_CHUNK_MORE KP_CHUNK_TYPE('M', 'O', 'R', 'E')

/* One writer's profile: its last committed one, or else the intact start of its last. */
typedef struct {
  kp_head head;
  kp_origin origin; /* of its first chunk */
  size_t begin;     /* the bytes that hold its chunks */
  size_t end;
  uint64_t digest; /* of its chunks' checksums: equal for copies of one profile */
  bool committed;
} kp_entry;

typedef struct {
  kp_entry *entries;
  size_t count;
  char damage[160]; /* "" if the file is whole, else the first thing wrong with it */
} kp_contents;

/* False, with the cause but not the file's name, if no profile can be read at all. The caller frees
 * contents->entries either way. If `data` is a read-only file mapping, `mapped` has its pages
 * dropped once they are passed. */
bool kp_scan(const uint8_t *data, size_t size, bool mapped, kp_contents *contents, kp_error *error);

#endif
