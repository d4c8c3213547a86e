/* Agreeing on the run, and its merged.kpt. */
#include <errno.h>
#include <unistd.h>

#include "formats/kpt/encode.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/store.h"

static char merged_run_id[KP_RUN_ID_SIZE]; /* where merged.kpt is claimed and still empty */

static void release_merged(void) {
  if (merged_run_id[0]) {
    kp_store_remove(merged_run_id, KP_MERGED_FILE);
    merged_run_id[0] = '\0';
  }
}

void kp_files_release_merged(void) {
  if (kp_store_enter(-1)) {
    release_merged();
    kp_store_leave(true);
  }
}

static void settle(bool fresh) {
  if (fresh) {
    release_merged();
  }
  if (!merged_run_id[0] && !fresh && kp_run_id[0] && kp_folders_claim(kp_run_id, KP_MERGED_FILE)) {
    memcpy(merged_run_id, kp_run_id, sizeof kp_run_id);
  }
  if (!merged_run_id[0] && !kp_folders_claim_first(merged_run_id, KP_MERGED_FILE, fresh)) {
    kp_store_failed(kp_folders_shown(""), errno);
  }
}

const char *kp_files_settle(bool fresh) {
  if (kp_store_enter(-1)) {
    settle(fresh);
    kp_store_leave(true);
  }
  return merged_run_id;
}

void kp_files_join(const char *id) {
  if (id[0] && kp_store_enter(-1)) {
    kp_phrase line = kp_phrase_in(kp_run_id, sizeof kp_run_id);
    kp_phrase_add(&line, id);
    kp_store_leave(true);
  }
}

bool kp_files_write_merged(kp_profile *profile) {
  if (!kp_store_enter(-1)) {
    return false;
  }
  settle(false);
  if (!merged_run_id[0]) {
    return kp_store_leave(false);
  }
  memcpy(kp_run_id, merged_run_id, sizeof kp_run_id);
  memcpy(profile->head.run_id, kp_run_id, sizeof kp_run_id);
  const char *path = kp_folders_path(1, kp_run_id, KP_MERGED_FILE);
  int file = kp_store_open(path, 0);
  kp_origin origin = {.writer = kp_self()->writer, .rank = KP_ALL_RANKS};
  bool ok = file >= 0 && kp_profile_encode(profile, origin, true, kp_store_write, &file);
  int error = errno;
  if (file >= 0 && close(file) != 0 && ok) {
    ok = false;
    error = errno;
  }
  if (ok) {
    merged_run_id[0] = '\0';
  } else {
    kp_store_failed(path, error);
    release_merged();
  }
  return kp_store_leave(ok);
}
