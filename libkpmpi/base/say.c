#include "libkpmpi/base/say.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/utf8.h"
#include "libkpmpi/base/phrase.h"

enum { MESSAGE_SIZE = 1024 };

static struct stat streams[3];
static bool was_open[3];
static _Atomic uint32_t own_rank;

void kp_say_set_rank(uint32_t rank) { own_rank = rank; }

void kp_say_start(void) {
  for (int descriptor = 1; descriptor <= 2; descriptor++) {
    was_open[descriptor] = fstat(descriptor, &streams[descriptor]) == 0;
  }
}

static bool same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A program that closes a standard stream gets its number back for the next file or socket that it
 * opens, which is not ours to write in. A file that stdout and stderr share is a log
 * that the program redirected on purpose. */
static bool is_writable_stream(int descriptor) {
  struct stat now;
  if (!was_open[descriptor] || fstat(descriptor, &now) != 0) {
    return false;
  }
  struct stat other;
  return same_file(&now, &streams[descriptor]) ||
         (!S_ISREG(now.st_mode) && !S_ISSOCK(now.st_mode)) ||
         (fstat(3 - descriptor, &other) == 0 && same_file(&now, &other));
}

static bool write_fully(int descriptor, const char *data, size_t size) {
  while (size > 0) {
    ssize_t written = write(descriptor, data, size);
    struct pollfd ready = {descriptor, POLLOUT, 0};
    if (written >= 0) {
      data += written;
      size -= (size_t)written;
    } else if (errno != EINTR && (errno != EAGAIN || poll(&ready, 1, 1000) <= 0)) {
      return false;
    }
  }
  return true;
}

bool kp_write_all(int descriptor, const void *data, size_t size) {
  sigset_t raised;
  sigset_t mask;
  sigset_t pending;
  sigemptyset(&raised);
  sigaddset(&raised, SIGPIPE);
  sigaddset(&raised, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised, &mask);
  sigpending(&pending);
  bool ok = write_fully(descriptor, data, size);
  int error = errno;
  int own = error == EPIPE ? SIGPIPE : SIGXFSZ;
  if (!ok && (error == EPIPE || error == EFBIG) && !sigismember(&pending, own)) {
    sigemptyset(&raised);
    sigaddset(&raised, own);
    sigtimedwait(&raised, NULL, &(struct timespec){0});
  }
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  errno = error;
  return ok;
}

void kp_print(int descriptor, const char *text, size_t length) {
  int saved = errno;
  if (is_writable_stream(descriptor)) {
    kp_write_all(descriptor, text, length);
  }
  errno = saved;
}

void kp_say_text(const char *message) {
  char text[MESSAGE_SIZE];
  kp_phrase line = kp_phrase_in(text, sizeof text);
  kp_phrase_add(&line, "kpmpi: ");
  line.length += kp_utf8_escape(text + line.length, sizeof text - line.length - 1, message,
                                strlen(message), true);
  kp_phrase_add(&line, "\n");
  kp_print(STDERR_FILENO, text, line.length);
}

static void say(const char *format, va_list args) {
  int saved = errno;
  char message[MESSAGE_SIZE];
  vsnprintf(message, sizeof message, format, args);
  kp_say_text(message);
  errno = saved;
}

void kp_say(const char *format, ...) {
  va_list args;
  va_start(args, format);
  say(format, args);
  va_end(args);
}

void kp_say_once(const char *format, ...) {
  if (own_rank == 0) {
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
  }
}

const char *kp_error_text(int error) {
  static const char *const texts[] = {[ENOSPC] = "No space left on device",
                                      [EDQUOT] = "Disk quota exceeded",
                                      [EFBIG] = "File too large",
                                      [EACCES] = "Permission denied",
                                      [EPERM] = "Operation not permitted",
                                      [EROFS] = "Read-only file system",
                                      [ENOENT] = "No such file or directory",
                                      [ENOTDIR] = "Not a directory",
                                      [ENAMETOOLONG] = "File name too long",
                                      [ENOMEM] = "Out of memory",
                                      [EMFILE] = "Too many open files",
                                      [ENFILE] = "Too many open files"};
  bool is_known = (size_t)error < sizeof texts / sizeof *texts && texts[error];
  return is_known ? texts[error] : "Input/output error";
}
