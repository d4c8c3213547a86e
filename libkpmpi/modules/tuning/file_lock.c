#include "libkpmpi/modules/tuning/file_lock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/save/disk.h"

#define STALE_AFTER (4 * KP_SECOND)

enum { LONGEST_FILE = PATH_MAX - 64 };

void kp_file_lock_prepare(kp_file_lock *lock, const char *file) {
  *lock = (kp_file_lock){.file = file};
  snprintf(lock->folder, PATH_MAX, "%.*s.lock", LONGEST_FILE, file);
  snprintf(lock->draft, PATH_MAX, "%.*s.lock/%" PRIx64, LONGEST_FILE, file, kp_self()->writer);
}

/* A folder can be renamed only onto a name that is free or an empty folder. So the lock and its
 * draft appear in one step. */
bool kp_file_lock_take(kp_file_lock *lock) {
  static char claim[PATH_MAX];
  static char draft[PATH_MAX + 32];
  if (strlen(lock->file) > LONGEST_FILE) {
    errno = ENAMETOOLONG;
    return false;
  }
  snprintf(claim, sizeof claim, "%.*s.%" PRIx64, LONGEST_FILE, lock->file, kp_self()->writer);
  snprintf(draft, sizeof draft, "%s/%" PRIx64, claim, kp_self()->writer);
  if (kp_disk_make_folder(claim) && kp_disk_make_file(draft) &&
      kp_disk_rename(claim, lock->folder)) {
    return true;
  }
  int cause = errno == ENOTEMPTY ? EEXIST : errno;
  unlink(draft);
  rmdir(claim);
  errno = cause;
  return false;
}

void kp_file_lock_drop(const kp_file_lock *lock) {
  unlink(lock->draft);
  rmdir(lock->folder);
}

/* Hosts' clocks may differ, so the draft's age is not taken from its date. */
static void watch_holder(const char *name, void *context) {
  static char draft[PATH_MAX + NAME_MAX + 2];
  kp_file_lock *lock = context;
  uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
  if (name[0] == '.') {
    return;
  }
  if (strcmp(name, lock->holder) != 0) {
    snprintf(lock->holder, sizeof lock->holder, "%s", name);
    lock->held_since = now;
  } else if (now - lock->held_since > STALE_AFTER) {
    snprintf(draft, sizeof draft, "%s/%s", lock->folder, lock->holder);
    unlink(draft);
  }
}

void kp_file_lock_break_if_stale(kp_file_lock *lock) {
  kp_disk_list(lock->folder, watch_holder, lock);
}
