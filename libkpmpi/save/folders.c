#include "libkpmpi/save/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "libkpmpi/base/phrase.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"

enum { PATH_SIZE = PATH_MAX + 2 * KP_RUN_ID_SIZE, MAX_SEQUENCE = 1000000 };

static char start_folder[PATH_MAX];
static char output[PATH_SIZE];
static const char *shown_output = "";
static char chosen_name[sizeof kp_self()->launch];

void kp_folders_configure(void) {
  if (!start_folder[0] && !getcwd(start_folder, sizeof start_folder)) {
    strcpy(start_folder, ".");
  }
  shown_output = kp_options.output;
  kp_phrase line = kp_phrase_in(output, sizeof output);
  if (shown_output[0] != '/') {
    kp_phrase_add(&line, start_folder);
    kp_phrase_add(&line, "/");
  }
  kp_phrase_add(&line, shown_output);
  line = kp_phrase_in(chosen_name, sizeof chosen_name);
  kp_phrase_add(&line, kp_options.run_id);
  kp_fit_for_file_name(chosen_name);
}

static kp_phrase folder_in(char *buffer, const char *base, const char *run_id) {
  kp_phrase line = kp_phrase_in(buffer, PATH_SIZE);
  kp_phrase_add(&line, base);
  kp_phrase_add(&line, run_id[0] && line.length && buffer[line.length - 1] != '/' ? "/" : "");
  kp_phrase_add(&line, run_id);
  return line;
}

static char paths[2][PATH_SIZE];

const char *kp_folders_rank_path(int slot, const char *run_id, uint32_t rank) {
  kp_phrase line = folder_in(paths[slot], output, run_id);
  kp_phrase_add(&line, "/rank");
  kp_phrase_number(&line, rank, 10);
  kp_phrase_add(&line, ".kpt");
  return line.text;
}

const char *kp_folders_path(int slot, const char *run_id, kp_file_kind kind) {
  if (kind == KP_RANK_FILE) {
    return kp_folders_rank_path(slot, run_id, kp_self()->rank);
  }
  kp_phrase line = folder_in(paths[slot], output, run_id);
  if (kind == KP_MERGED_FILE) {
    kp_phrase_add(&line, "/merged.kpt");
  } else if (kind == KP_TEMPORARY_FILE) {
    kp_phrase_add(&line, "/.");
    kp_phrase_number(&line, kp_self()->writer, 16);
    kp_phrase_add(&line, ".tmp");
  }
  return line.text;
}

const char *kp_folders_shown(const char *run_id) {
  static char path[PATH_SIZE];
  return folder_in(path, shown_output, run_id).text;
}

/* mkdir, with its parents. */
static bool make_folder(const char *run_id) {
  char *path = (char *)kp_folders_path(0, run_id, KP_FOLDER);
  if (mkdir(path, 0777) == 0) {
    return true;
  }
  if (errno != ENOENT) {
    return false;
  }
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
  return mkdir(path, 0777) == 0;
}

int kp_folders_probe(void) {
  char name[32];
  kp_phrase line = kp_phrase_in(name, sizeof name);
  kp_phrase_add(&line, ".probe-");
  kp_phrase_number(&line, kp_self()->writer, 16);
  return make_folder(name) && rmdir(kp_folders_path(0, name, KP_FOLDER)) == 0 ? 0 : errno;
}

bool kp_folders_claim(const char *run_id, kp_file_kind kind) {
  /* A rank that moves to another run removes the folder that it leaves empty, so try again. */
  for (int tries = 0; tries < 4; tries++) {
    int file =
        open(kp_folders_path(0, run_id, kind), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) {
      close(file);
      return true;
    }
    if (errno != ENOENT || (!make_folder(run_id) && errno != EEXIST)) {
      return false;
    }
  }
  return false;
}

static void name_run(char run_id[KP_RUN_ID_SIZE], uint32_t sequence, bool alone) {
  kp_phrase line = kp_phrase_in(run_id, KP_RUN_ID_SIZE);
  kp_phrase_add(&line, chosen_name[0] ? chosen_name : kp_self()->launch);
  if (alone) {
    kp_phrase_add(&line, ".");
    kp_phrase_number(&line, kp_self()->writer >> 40, 16);
  }
  if (sequence > 1 || !chosen_name[0]) {
    kp_phrase_add(&line, "-");
    kp_phrase_number(&line, sequence, 10);
  }
}

static bool has(const char *run_id, kp_file_kind kind) {
  return access(kp_folders_path(0, run_id, kind), F_OK) == 0;
}

/* Two jobs with one RUN_ID must not fill each other's gaps, so the first to come marks the folder
 * with its launcher's id. A file system without extended attributes goes without this check. */
static bool is_of_this_launch(const char *run_id) {
  static const char name[] = "user.kpmpi.launch";
  const char *launch = kp_self()->launch;
  if (!chosen_name[0] || !kp_self()->launch_is_named) {
    return true;
  }
  make_folder(run_id);
  const char *folder = kp_folders_path(0, run_id, KP_FOLDER);
  char marked[sizeof kp_self()->launch] = "";
  setxattr(folder, name, launch, strlen(launch), XATTR_CREATE);
  return getxattr(folder, name, marked, sizeof marked - 1) <= 0 || strcmp(marked, launch) == 0;
}

bool kp_folders_claim_first(char run_id[KP_RUN_ID_SIZE], kp_file_kind kind, bool alone) {
  bool needs_new_folder = alone || kp_self()->size == 1;
  for (uint32_t sequence = 1; sequence < MAX_SEQUENCE; sequence++) {
    name_run(run_id, sequence, alone);
    errno = EEXIST;
    bool available = needs_new_folder ? make_folder(run_id)
                                      : !has(run_id, KP_MERGED_FILE) &&
                                            !has(run_id, KP_RANK_FILE) && is_of_this_launch(run_id);
    if (available && kp_folders_claim(run_id, kind)) {
      return true;
    }
    if (errno != EEXIST && (available || needs_new_folder)) {
      break;
    }
  }
  run_id[0] = '\0';
  return false;
}
