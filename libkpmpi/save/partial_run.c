#include "libkpmpi/save/partial_run.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "analysis/status.h"
#include "formats/kpt/decode.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/save/folder_clock.h"
#include "libkpmpi/save/meeting.h"
#include "libkpmpi/save/store.h"

uint64_t kp_merged_writer(const kp_head *head) {
  return head->ranks < head->run_ranks ? kp_self()->launch_key + head->first_rank
                                       : kp_self()->writer;
}

static const char *merged_path(const char *run_folder) {
  static char path[KP_PATH_SIZE + sizeof KP_MERGED_FILE];
  snprintf(path, sizeof path, "%s/" KP_MERGED_FILE, run_folder);
  return path;
}

/* On the real-time clock, rounded up to the kernel's ticks. */
static uint64_t start_of_process(void) {
  enum { FIELDS_FROM_NAME_TO_START = 20 };
  char status[1024];
  kp_read_small_file("/proc/self/stat", status, sizeof status);
  const char *field = strrchr(status, ')');
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++) {
    field = strchr(field + 1, ' ');
  }
  uint64_t ticks = field ? kp_number_after(field, " ") + 1 : 0;
  uint64_t boot = kp_clock_ns(CLOCK_REALTIME) - kp_clock_ns(CLOCK_BOOTTIME);
  return boot + ticks * (KP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* A file server stamps files by a clock of its own. */
bool kp_run_ended_before_this_process(const char *run_folder) {
  static char output[KP_PATH_SIZE + sizeof "/.."];
  snprintf(output, sizeof output, "%s/..", run_folder);
  struct stat file;
  return stat(merged_path(run_folder), &file) == 0 &&
         (uint64_t)file.st_mtim.tv_sec * KP_SECOND + (uint64_t)file.st_mtim.tv_nsec <
             start_of_process() + (uint64_t)kp_file_system_lead(output);
}

kp_profile *kp_partial_run_read(const char *run_folder) {
  kp_buffer bytes = {0};
  kp_store_read(merged_path(run_folder), &bytes);
  kp_contents contents = {0};
  kp_error error;
  kp_profile *profile = NULL;
  if (bytes.size && kp_scan(bytes.data, bytes.size, false, &contents, &error) &&
      contents.entries->origin.writer == kp_merged_writer(&contents.entries->head)) {
    profile = kp_profile_decode_whole(bytes.data, bytes.size, NULL, &error);
  }
  free(contents.entries);
  free(bytes.data);
  if (profile && kp_rank_row(profile, kp_self()->rank) != KP_NONE) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}

bool kp_folder_is_node_local(const char *run_folder) {
  struct stat folder;
  struct stat program;
  struct statfs disk;
  if (stat(run_folder, &folder) != 0 || stat("/proc/self/exe", &program) != 0 ||
      folder.st_dev == program.st_dev || statfs(run_folder, &disk) != 0) {
    return false;
  }
  uint32_t type = (uint32_t)disk.f_type;
  return type == TMPFS_MAGIC || type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC ||
         type == BTRFS_SUPER_MAGIC || type == OVERLAYFS_SUPER_MAGIC;
}

bool kp_folder_is_on_network(const char *run_folder) {
  static const uint32_t types[] = {
      NFS_SUPER_MAGIC, 0x0bd00bd0, /* Lustre */
      0x47504653,                  /* GPFS */
      0x19830326,                  /* BeeGFS */
      0x18031977,                  /* Weka */
      0x00c36400,                  /* Ceph */
      0xaad7aaea,                  /* PanFS */
      0xff534d42,                  /* CIFS */
      0xfe534d42,                  /* SMB2 */
  };
  struct statfs disk = {0};
  statfs(run_folder, &disk);
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if ((uint32_t)disk.f_type == types[i]) {
      return true;
    }
  }
  return false;
}
