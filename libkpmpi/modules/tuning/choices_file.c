/* A writer holds the file's lock while it reads, merges and replaces the file. */
#include "libkpmpi/modules/tuning/choices_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/tuning/file_lock.h"
#include "libkpmpi/record/facts.h"

#define PATIENCE (10 * KP_SECOND)
#define LONGEST_NAP (400 * KP_MILLISECOND)

enum { PATH_SIZE = 2 * PATH_MAX };

static char path[PATH_SIZE];
static char *text_at_start;
static bool is_left_alone;

static void leave_alone(const char *verb, const char *reason) {
  char message[2048];
  snprintf(message, sizeof message,
           "cannot %s KPMPI_TUNE=%.700s: %.1024s; the job goes on, but no choices are stored", verb,
           kp_options.tune, reason);
  kp_fact_warning(NULL, "tuning-not-stored", message);
  kp_say_once("%s", message);
  is_left_alone = true;
}

static char *read_open_file(int file, kp_error *error) {
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > KP_MAX_CHOICES_TEXT) {
    kp_error_set(error, "it is not a plain file of at most 4 MiB");
    return NULL;
  }
  size_t size = (size_t)status.st_size;
  char *bytes = malloc(size + 1);
  char *text = NULL;
  errno = bytes ? EIO : ENOMEM;
  if (bytes && read(file, bytes, size) == (ssize_t)size) {
    text = kp_choices_parse(bytes, size, error);
  } else {
    kp_error_set(error, "%s", kp_error_text(errno));
  }
  free(bytes);
  return text;
}

/* The caller frees the text. NULL if the file is to be left alone. */
static char *read_text(void) {
  enum { TRIES = 3 };
  kp_error error;
  char *text = NULL;
  /* Over NFS, a file that is replaced while it is being read becomes stale. */
  errno = ESTALE;
  for (int tries = 0; !text && errno == ESTALE && tries < TRIES; tries++) {
    errno = 0;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0) {
      text = read_open_file(file, &error);
      close(file);
    } else if (errno == ENOENT) {
      text = kp_choices_parse("", 0, &error);
    } else {
      kp_error_set(&error, "%s", kp_error_text(errno));
    }
  }
  if (!text) {
    leave_alone("use", error.text);
  }
  return text;
}

/* The program may change its folder later, and a link must not be replaced by a file. */
static void resolve_path(void) {
  char folder[PATH_MAX];
  if (realpath(kp_options.tune, path)) {
    return;
  }
  if (kp_options.tune[0] != '/' && getcwd(folder, sizeof folder)) {
    snprintf(path, sizeof path, "%s/%s", folder, kp_options.tune);
  } else {
    snprintf(path, sizeof path, "%s", kp_options.tune);
  }
}

static bool can_be_replaced(void) {
  static char copy[PATH_SIZE];
  memcpy(copy, path, sizeof copy);
  return (access(path, W_OK) == 0 || errno == ENOENT) && access(dirname(copy), W_OK) == 0;
}

void kp_choices_open(void) {
  resolve_path();
  text_at_start = read_text();
  struct stat status;
  if (text_at_start && lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) {
    leave_alone("write", "it is a link to a file that does not exist");
  } else if (text_at_start && !can_be_replaced()) {
    leave_alone("write", kp_error_text(errno));
  }
}

bool kp_choices_at_start(kp_choice_line *line) {
  return text_at_start && kp_choices_find(text_at_start, line);
}

/* The file's text with the lines merged in, which the caller frees. NULL if they add nothing. */
static char *text_with_news(kp_choice_source *source, uint32_t count) {
  static kp_choice_line line;
  char *text = is_left_alone ? NULL : read_text();
  bool has_news = false;
  for (uint32_t number = 0; text && number < count; number++) {
    if (source(number, &line) && kp_choices_merge(&text, &line)) {
      has_news = true;
    }
  }
  if (!has_news) {
    free(text);
    return NULL;
  }
  return text;
}

static bool write_draft(const char *draft, const char *text) {
  int file = open(draft, O_WRONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  struct stat old;
  if (stat(path, &old) == 0) {
    fchmod(file, old.st_mode & 0777);
  }
  bool is_written = kp_write_all(file, text, strlen(text)) && fsync(file) == 0;
  close(file);
  return is_written;
}

/* False if another process has broken the lock, and so removed the draft. */
static bool replace_file(const char *draft, const char *text) {
  if (write_draft(draft, text) && rename(draft, path) == 0) {
    return true;
  }
  if (errno == ENOENT || errno == ESTALE) {
    return false;
  }
  leave_alone("write", kp_error_text(errno));
  return true;
}

/* False if it has to be tried again. Ranks mostly have the same problems, so after the first of
 * them has written, the rest find nothing new and never take the lock. */
static bool try_to_store(kp_file_lock *lock, kp_choice_source *source, uint32_t count) {
  char *text = text_with_news(source, count);
  if (!text) {
    return true;
  }
  free(text);
  if (!kp_file_lock_take(lock)) {
    if (errno != EEXIST) {
      leave_alone("write", kp_error_text(errno));
    }
    return is_left_alone;
  }
  text = text_with_news(source, count);
  bool is_done = !text || replace_file(lock->draft, text);
  kp_file_lock_drop(lock);
  free(text);
  return is_done;
}

bool kp_choices_store(kp_choice_source *source, uint32_t count, bool is_last_chance) {
  static kp_file_lock lock;
  kp_file_lock_prepare(&lock, path);
  uint64_t deadline = kp_clock_ns(CLOCK_MONOTONIC) + PATIENCE;
  uint64_t nap = 2 * KP_MILLISECOND;
  while (!try_to_store(&lock, source, count)) {
    uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
    if (!is_last_chance) {
      return false;
    }
    if (now > deadline) {
      leave_alone("write", "other processes kept it locked for ten seconds");
      return false;
    }
    kp_file_lock_break_if_stale(&lock);
    kp_nap(kp_hash_mix(kp_self()->writer, now) % nap);
    nap = nap < LONGEST_NAP / 2 ? 2 * nap : LONGEST_NAP;
  }
  return true;
}
