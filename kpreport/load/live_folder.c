#include "kpreport/load/live_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "formats/kpt/run_folder.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/run.h"

static char request[PATH_MAX];

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

/* A rank makes its file a moment before it writes to it. */
bool kp_folder_is_blank(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) {
    return false;
  }
  bool is_blank = true;
  for (const struct dirent *entry; is_blank && (entry = readdir(folder)) != NULL;) {
    struct stat status;
    is_blank = !is_visible(entry) || (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
                                      S_ISREG(status.st_mode) && status.st_size == 0);
  }
  closedir(folder);
  return is_blank;
}

/* When the ranks last came to the run's meeting, in nanoseconds since 1970; 0 if it has none. */
static uint64_t meeting_time(const char *folder) {
  char *path = kp_xasprintf("%s/" KP_MEETING_FOLDER, folder);
  struct stat status;
  bool exists = stat(path, &status) == 0;
  free(path);
  if (!exists) {
    return 0;
  }
  return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

/* Of the runs in `path` that have begun after `since` and saved nothing, the newest; or NULL. */
static char *newest_blank_run(const char *path, uint64_t since) {
  struct dirent **entries = NULL;
  char *newest = NULL;
  int count = scandir(path, &entries, is_visible, NULL);
  for (int i = 0; i < count; i++) {
    char *folder = kp_xasprintf("%s/%s", path, entries[i]->d_name);
    uint64_t begun = meeting_time(folder);
    if (begun > since && kp_folder_is_blank(folder)) {
      free(newest);
      newest = kp_xstrdup(folder);
      since = begun;
    }
    free(folder);
    free(entries[i]);
  }
  free(entries);
  return newest;
}

static char *place_of(const kp_run *run) {
  const kp_input_file *file = run->sources[0]->file;
  const char *slash = strrchr(file->path, '/');
  if (file->named || !slash || !kp_run_is_kpt(run)) {
    return kp_xstrdup(kp_run_name(run));
  }
  return kp_xstrndup(file->path, (size_t)(slash - file->path));
}

char *kp_find_live_run(const char *path, kp_error *error) {
  if (path && meeting_time(path)) {
    return kp_xstrdup(path);
  }
  kp_run_list list;
  const kp_run *newest = NULL;
  if (kp_find_newest_silently(&path, path ? 1 : 0, &list, error)) {
    newest = list.runs[list.count - 1];
  }
  char *found = newest_blank_run(path ? path : kp_output_folder(), newest ? newest->started : 0);
  if (!found && newest) {
    found = place_of(newest);
  }
  kp_run_list_free(&list);
  return found;
}

void kp_withdraw_request(void) {
  if (request[0]) {
    unlink(request);
    request[0] = '\0';
  }
}

static void withdraw_and_end(int signal_number) {
  kp_withdraw_request();
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

static void withdraw_on_signals(void) {
  static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    if (signal(signals[i], withdraw_and_end) == SIG_IGN) {
      signal(signals[i], SIG_IGN);
    }
  }
}

bool kp_request_snapshot(const char *folder, kp_error *error) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  withdraw_on_signals();
  snprintf(request, sizeof request, "%s/%s" KP_REQUEST_PREFIX "%lx-%lx-%x", folder,
           meeting_time(folder) ? KP_MEETING_FOLDER "/" : "", now.tv_sec, now.tv_nsec, getpid());
  int file = open(request, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) {
    request[0] = '\0';
    return KP_FAIL(error, "%s: cannot leave a request for a snapshot there: %s", folder,
                   strerror(errno));
  }
  close(file);
  return true;
}
