#include "libkpmpi/save/partial_run.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/status.h"
#include "formats/kpt/decode.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/save/meeting.h"
#include "libkpmpi/save/store.h"

uint64_t kp_merged_writer(const kp_head *head) {
  return head->ranks < head->run_ranks ? kp_self()->launch_key + head->first_rank
                                       : kp_self()->writer;
}

kp_profile *kp_partial_run_read(const char *run_folder) {
  static char path[KP_PATH_SIZE + sizeof KP_MERGED_FILE];
  snprintf(path, sizeof path, "%s/" KP_MERGED_FILE, run_folder);
  kp_buffer bytes = {0};
  kp_store_read(path, &bytes);
  kp_contents contents = {0};
  kp_error error;
  kp_profile *profile = NULL;
  if (bytes.size && kp_scan(bytes.data, bytes.size, &contents, &error) &&
      contents.entries->origin.writer == kp_merged_writer(&contents.entries->head)) {
    profile = kp_profile_decode_whole(bytes.data, bytes.size, NULL, &error);
  }
  kp_contents_free(&contents);
  free(bytes.data);
  if (profile && kp_rank_row(profile, kp_self()->rank) != KP_NONE) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}
