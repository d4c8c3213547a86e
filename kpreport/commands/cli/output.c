#include "kpreport/commands/cli/output.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"

const kp_option kp_output_options[] = {
    {"output", "FILE", "Write the result to FILE instead of standard output.", 'o'}, {0}};

const kp_option kp_screen_options[] = {
    {"full-names", NULL, "Show every label whole, however long.", 0}, {0}};

static FILE *stream;
static const char *path;
static char *temporary;

/* It is still there only if the command failed. */
static void remove_temporary(void) { unlink(temporary); }

/* A regular file is replaced only once the result is whole. Devices, pipes and links are written
 * in place, as is a file in a folder that takes no new ones. */
static FILE *open_file(void) {
  struct stat status;
  bool exists = lstat(path, &status) == 0;
  if (!exists || (S_ISREG(status.st_mode) && access(path, W_OK) == 0)) {
    char *name = kp_xasprintf("%s.%ld.tmp", path, (long)getpid());
    FILE *file = fopen(name, "wxe");
    if (file) {
      if (exists) {
        fchmod(fileno(file), status.st_mode & 0777);
      }
      temporary = name;
      atexit(remove_temporary);
      return file;
    }
    free(name);
  }
  return fopen(path, "we");
}

FILE *kp_output(const kp_args *args) {
  if (!stream) {
    path = kp_arg_is(args, "output", "-") ? NULL : kp_arg(args, "output");
    stream = path ? open_file() : stdout;
    if (!stream) {
      kp_complain("%s: cannot write: %s", path, strerror(errno));
    }
  }
  return stream;
}

bool kp_screen_open(kp_screen *screen, const kp_args *args) {
  FILE *out = kp_output(args);
  if (!out) {
    return false;
  }
  *screen = kp_screen_of(out, kp_arg(args, "full-names") != NULL);
  return true;
}

static bool reader_left(FILE *file) {
  struct pollfd end = {fileno(file), POLLOUT, 0};
  return poll(&end, 1, 0) > 0 && (end.revents & (POLLERR | POLLHUP));
}

int kp_output_finish(int status) {
  FILE *file = stream ? stream : stdout;
  int error = 0;
  if (fflush(file) != 0 || ferror(file)) {
    error = errno ? errno : EIO;
  }
  if (error && reader_left(file)) {
    error = 0;
  }
  if (file != stdout && fclose(file) != 0 && !error && errno != EPIPE) {
    error = errno;
  }
  if (temporary && !error && status != KP_EXIT_ERROR && rename(temporary, path) != 0) {
    error = errno;
  }
  if (error) {
    return kp_complain("%s: cannot write: %s", path ? path : "standard output", strerror(error));
  }
  return status;
}
