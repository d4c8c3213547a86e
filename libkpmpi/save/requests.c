#include "libkpmpi/save/requests.h"

#include <errno.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/kpt/run_folder.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/save/disk.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/host_board.h"

static uint32_t requests_taken;

/* Set while this rank's announcement of a stall stands. */
static kp_host_requests *announced_for;
static char announcement[KP_PATH_SIZE];

/* A rank that is on no board is a host of its own. */
static kp_host_requests *of_host(void) {
  static kp_host_requests alone;
  kp_host_requests *shared = kp_board_requests();
  return shared ? shared : &alone;
}

/* The folder that requests go into, or NULL while the run has none. */
static const char *request_folder(void) {
  static kp_meeting meeting;
  if (!kp_files_meeting(&meeting)) {
    return NULL;
  }
  if (kp_self()->size == 1) {
    return meeting.run_folder;
  }
  return kp_meeting_path(&meeting, 0, KP_MEETING_TOP, "");
}

static void add_to_digest(const char *name, void *digest) {
  if (strncmp(name, KP_REQUEST_PREFIX, strlen(KP_REQUEST_PREFIX)) == 0) {
    *(uint64_t *)digest += kp_hash_bytes(name, strlen(name), 0);
  }
}

/* Rounds go by the clock that the hosts share, so that all of them answer at the same moment. */
void kp_requests_look(void) {
  kp_host_requests *host = of_host();
  uint64_t round = kp_clock_ns(CLOCK_REALTIME) / (KP_LOOK_INTERVAL_SECONDS * KP_SECOND);
  if (atomic_load(&host->round) == round || atomic_exchange(&host->round, round) == round) {
    return;
  }
  const char *folder = request_folder();
  uint64_t digest = 0;
  if (!folder || !kp_disk_list(folder, add_to_digest, &digest)) {
    return;
  }
  if (atomic_exchange(&host->digest, digest) != digest && digest != 0) {
    atomic_fetch_add(&host->count, 1);
  }
}

bool kp_requests_take(void) {
  uint32_t count = atomic_load(&of_host()->count);
  bool is_new = count != requests_taken;
  requests_taken = count;
  return is_new;
}

bool kp_requests_announce_stall(void) {
  kp_host_requests *host = of_host();
  if (atomic_exchange(&host->stall_is_announced, true)) {
    return false;
  }
  announced_for = host;
  atomic_fetch_add(&host->count, 1);
  const char *folder = kp_self()->size > 1 ? request_folder() : NULL;
  if (!folder) {
    return true;
  }
  kp_phrase path = kp_phrase_in(announcement, sizeof announcement);
  kp_phrase_add(&path, folder);
  kp_phrase_add(&path, "/" KP_REQUEST_PREFIX "stall");
  if (kp_disk_make_file(announcement)) {
    return true;
  }
  announcement[0] = '\0';
  return errno != EEXIST;
}

void kp_requests_withdraw_stall(void) {
  if (announcement[0]) {
    unlink(announcement);
    announcement[0] = '\0';
  }
  if (announced_for) {
    atomic_store(&announced_for->stall_is_announced, false);
    announced_for = NULL;
  }
}
