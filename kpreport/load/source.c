/* Reads again what was found in a file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/kpt/decode.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/text_file.h"
#include "kpreport/load/run.h"

bool kp_input_open(const kp_input_file *file, kp_bytes *bytes, kp_error *error) {
  if (file->kept.data) {
    *bytes = (kp_bytes){.data = file->kept.data, .size = file->kept.size};
    return true;
  }
  return kp_bytes_read(bytes, file->path, error) && kp_bytes_inflate(bytes, error);
}

/* A rank that is still running replaces its file at each checkpoint. */
static bool find_again(const kp_bytes *bytes, kp_entry *entry, kp_error *error) {
  kp_contents contents;
  bool found = false;
  if (kp_scan(bytes->data, bytes->size, bytes->mapped > 0, &contents, error)) {
    for (size_t i = 0; i < contents.count && !found; i++) {
      const kp_entry *now = &contents.entries[i];
      found = now->origin.writer == entry->origin.writer && now->committed &&
              now->head.first_rank == entry->head.first_rank &&
              now->head.ranks == entry->head.ranks && now->head.run_ranks == entry->head.run_ranks;
      if (found) {
        *entry = *now;
      }
    }
  }
  free(contents.entries);
  if (!found) {
    return KP_FAIL(error, "the file changed while it was read");
  }
  return true;
}

kp_profile *kp_source_read(const kp_run *run, const kp_source *source, kp_profile *spare,
                           kp_bytes *bytes, kp_entry *entry, kp_error *error) {
  *entry = (kp_entry){.head = {.started = source->started,
                               .run_ranks = source->run_ranks,
                               .ranks = source->ranks,
                               .first_rank = source->first_rank,
                               .merged = source->merged},
                      .origin = source->origin,
                      .begin = source->begin,
                      .end = source->end,
                      .digest = source->digest,
                      .committed = source->committed};
  snprintf(entry->head.run_id, sizeof entry->head.run_id, "%s", source->run_id);
  bool opened = kp_input_open(source->file, bytes, error);
  if (opened && run->format == KP_FORMAT_KPT) {
    bool same = bytes->stamp == source->file->stamp && entry->end <= bytes->size;
    if (same || find_again(bytes, entry, error)) {
      /* A lack of memory must not pass for a damaged file, whose rank would be left out. */
      errno = 0;
      kp_profile *profile = kp_profile_decode(bytes->data, entry, spare, error);
      kp_check_memory(profile || errno != ENOMEM);
      return profile;
    }
  }
  kp_profile_free(spare);
  if (!opened || run->format == KP_FORMAT_KPT) {
    return NULL;
  }
  const char *slash = strrchr(run->name, '/');
  kp_document_place place = {source->file->path, slash ? slash + 1 : run->name, source->first_rank,
                             source->run_ranks};
  return kp_document_read(bytes, run->format, &place, error);
}
