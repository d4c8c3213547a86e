#include "libkpmpi/save/host_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/save/disk.h"
#include "libkpmpi/save/host_board.h"
#include "libkpmpi/save/store.h"

#define PREFIX "host-"
#define SNAPSHOTS "-snapshots"
#define COPY_DELAY (100 * KP_MILLISECOND)

static const char *host_path(const char *kind) {
  char name[64];
  snprintf(name, sizeof name, PREFIX "%" PRIx64 "%s.kpt", kp_host_key(), kind);
  return kp_folders_named_path(1, kp_run_id, name);
}

/* A rank that has taken no snapshot yet has no file. */
static bool copy_file(const char *path, int out) {
  static char piece[16 << 10];
  int in = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (in < 0) {
    return true;
  }
  ssize_t length = 0;
  while ((length = read(in, piece, sizeof piece)) > 0 &&
         kp_store_write(&out, piece, (size_t)length)) {
  }
  close(in);
  return length == 0;
}

/* The earlier file is replaced only by a whole one. */
static void copy_snapshots_out(void) {
  const char *temporary = kp_folders_path(0, kp_run_id, KP_TEMPORARY_FILE);
  int file = kp_store_open(temporary, O_CREAT | O_TRUNC);
  if (file < 0) {
    return;
  }
  bool written = true;
  for (uint32_t i = 0; written && i < kp_board_roll()->joined; i++) {
    char path[KP_BOARD_PATH_SIZE];
    written = copy_file(kp_board_snapshot_path(path, i), file);
  }
  if (close(file) != 0 || !written || rename(temporary, host_path(SNAPSHOTS)) != 0) {
    unlink(temporary);
  }
}

static bool replace_snapshot(const void *snapshot) {
  char path[KP_BOARD_PATH_SIZE];
  unlink(kp_board_snapshot_path(path, KP_NONE));
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) {
    return false;
  }
  bool written = kp_files_write_staged_to(file, snapshot);
  close(file);
  if (!written) {
    unlink(path);
  }
  return written;
}

static bool replace_snapshot_in_round(const void *snapshot) {
  bool written = replace_snapshot(snapshot);
  if (written && kp_board_snapshot_ends_round()) {
    copy_snapshots_out();
  }
  return written;
}

bool kp_host_save_snapshot(const kp_staged *snapshot) {
  return kp_store_enter(-1) &&
         kp_store_leave(kp_board_in_turn(replace_snapshot_in_round, snapshot));
}

bool kp_host_save_awaited_snapshot(const kp_staged *snapshot) {
  if (!kp_store_enter(-1) || !kp_store_leave(kp_board_in_turn(replace_snapshot, snapshot))) {
    return false;
  }
  atomic_store(&kp_board_requests()->copy_time, kp_clock_ns(CLOCK_MONOTONIC) + COPY_DELAY);
  return true;
}

static bool copy_out_in_turn(const void *unused) {
  (void)unused;
  copy_snapshots_out();
  return true;
}

void kp_host_copy_out_if_due(void) {
  kp_host_requests *host = kp_board_requests();
  uint64_t due = host ? atomic_load(&host->copy_time) : 0;
  if (due && kp_clock_ns(CLOCK_MONOTONIC) >= due &&
      atomic_compare_exchange_strong(&host->copy_time, &due, 0) && kp_store_enter(-1)) {
    kp_store_leave(kp_board_in_turn(copy_out_in_turn, NULL));
  }
}

static bool append_profile(const void *profile) {
  int file = kp_run_id[0] ? kp_store_open(host_path(""), O_CREAT | O_APPEND) : -1;
  if (file < 0) {
    return false;
  }
  off_t size = lseek(file, 0, SEEK_END);
  bool written = kp_files_write_staged_to(file, profile);
  if (!written && ftruncate(file, size) == 0 && size == 0) {
    unlink(host_path(""));
  }
  return close(file) == 0 && written;
}

bool kp_host_save_profile(const kp_staged *profile) {
  return kp_store_enter(-1) && kp_store_leave(kp_board_in_turn(append_profile, profile));
}

void kp_host_remove_snapshots(void) {
  if (kp_store_enter(-1)) {
    unlink(host_path(SNAPSHOTS));
    kp_store_leave(true);
  }
}

static void remove_if_host_file(const char *name, void *unused) {
  (void)unused;
  if (strncmp(name, PREFIX, strlen(PREFIX)) == 0) {
    unlink(kp_folders_named_path(1, kp_run_id, name));
  }
}

void kp_host_remove_all_files(void) {
  if (kp_store_enter(-1)) {
    kp_disk_list(kp_folders_path(0, kp_run_id, KP_FOLDER), remove_if_host_file, NULL);
    kp_store_leave(true);
  }
}
