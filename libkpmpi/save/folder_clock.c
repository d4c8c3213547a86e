#include "libkpmpi/save/folder_clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"

/* Files are stamped with the time of the kernel's last tick. */
#define LAG_OF_STAMPS (20 * KP_MILLISECOND)

/* The file system's clock less a host's lies between these two. */
typedef struct {
  int64_t least;
  int64_t most;
} distance;

static bool measure(const char *path, distance *own) {
  struct stat status;
  uint64_t before = kp_clock_ns(CLOCK_REALTIME);
  bool is_stamped = utimensat(AT_FDCWD, path, NULL, 0) == 0;
  uint64_t after = kp_clock_ns(CLOCK_REALTIME);
  if (!is_stamped || stat(path, &status) != 0) {
    return false;
  }
  uint64_t stamp = (uint64_t)status.st_mtim.tv_sec * KP_SECOND + (uint64_t)status.st_mtim.tv_nsec;
  /* Some file systems keep whole seconds only. */
  uint64_t lag = LAG_OF_STAMPS + (status.st_mtim.tv_nsec == 0 ? KP_SECOND : 0);
  *own = (distance){(int64_t)(stamp - after), (int64_t)(stamp + lag - before)};
  return true;
}

int64_t kp_file_system_lead(const char *path) {
  distance own;
  if (!measure(path, &own) || (own.least <= 0 && 0 <= own.most)) {
    return 0;
  }
  return own.least / 2 + own.most / 2;
}

/* A symbolic link gets its name and its text in one step, and only one host can make it. */
static distance distance_of_first_host(const char *path, distance own) {
  char text[64] = "";
  snprintf(text, sizeof text, "%" PRId64 ",%" PRId64, own.least, own.most);
  ssize_t length = symlink(text, path) == 0 ? 0 : readlink(path, text, sizeof text - 1);
  if (length <= 0) {
    return own;
  }
  text[length] = '\0';
  char *comma = NULL;
  int64_t least = strtoll(text, &comma, 10);
  return *comma == ',' ? (distance){least, strtoll(comma + 1, NULL, 10)} : own;
}

int64_t kp_folder_clock_lead(kp_meeting *meeting) {
  distance own;
  uint32_t group = kp_meeting_own_group(meeting);
  if (!measure(kp_meeting_at_work_path(meeting, 0, group, meeting->host_key), &own)) {
    return 0;
  }
  distance first =
      distance_of_first_host(kp_meeting_path(meeting, 0, KP_MEETING_TOP, KP_MEETING_CLOCK), own);
  if (own.least <= first.most && first.least <= own.most) {
    return 0;
  }
  return (own.least / 2 + own.most / 2) - (first.least / 2 + first.most / 2);
}
