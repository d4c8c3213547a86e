#include "libkpmpi/modules/debugging/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/model/demangle.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/debugging/contents.h"
#include "libkpmpi/modules/debugging/pattern.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/snapshot.h"

#define FOLDER_NAME "views"

enum { NAME_SIZE = 101, NPY_HEADER_SIZE = 128 };

static kp_view_pattern pattern;
static const char *kernel;
static size_t kernel_length;
static uint64_t wanted_call;
static _Atomic uint64_t calls;
static char folder[KP_PATH_SIZE + sizeof FOLDER_NAME];
static bool has_failed;
static bool has_written;

static bool read_option(const char *text, kp_error *error) {
  const char *at = strchr(text, '@');
  const char *colon = at ? strrchr(at, ':') : NULL;
  if (colon && !colon[1 + strspn(colon + 1, "0123456789")]) {
    wanted_call = strtoull(colon + 1, NULL, 10);
  }
  if (wanted_call == 0) {
    return KP_FAIL(error, "it must be REGEX@KERNEL:N, where the first call is number 1");
  }
  kernel = at + 1;
  kernel_length = (size_t)(colon - kernel);
  return kp_contents_start(error) &&
         kp_view_pattern_compile(&pattern, text, (size_t)(at - text), error);
}

bool kp_dump_start(void) {
  kp_error error;
  if (*kp_options.dump && !read_option(kp_options.dump, &error)) {
    kp_say_once("cannot use KPMPI_DUMP=%s: %s; the job goes on without it", kp_options.dump,
                error.text);
  }
  return pattern.type != NULL;
}

bool kp_dump_picks(const char *label) { return kp_view_pattern_matches(&pattern, label); }

static bool is_kernel_name(const char *name) {
  return name && strlen(name) == kernel_length && memcmp(name, kernel, kernel_length) == 0;
}

bool kp_dump_is_kernel(const char *label) {
  if (!pattern.type) {
    return false;
  }
  char *readable = kp_demangle_label(label);
  bool matches = is_kernel_name(label) || is_kernel_name(readable);
  free(readable);
  return matches;
}

bool kp_dump_is_due(void) { return ++calls == wanted_call; }

static void warn(const char *what, const char *path, const char *reason) {
  kp_views_warn_once(&has_failed, "dump-failed", "KPMPI_DUMP cannot %s %s: %s; the job goes on",
                     what, path, reason);
}

/* A run gets its folder with its first snapshot. */
bool kp_dump_make_folder(void) {
  static kp_meeting meeting;
  kp_files_save(KP_STATE_CHECKPOINT, kp_snapshot_position(), -1);
  if (!kp_files_meeting(&meeting)) {
    warn("write to", kp_files_folder(), "the run has no folder there");
    return false;
  }
  snprintf(folder, sizeof folder, "%s/" FOLDER_NAME, meeting.run_folder);
  if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
    warn("make the folder", folder, kp_error_text(errno));
    return false;
  }
  return true;
}

static void name_for_file(const kp_view *view, char name[NAME_SIZE]) {
  snprintf(name, NAME_SIZE, "%s", view->use->label->text);
  kp_fit_for_file_name(name);
}

static uint32_t next_file_number(const char *name) {
  uint32_t highest = 0;
  for (uint32_t place = 0; place < kp_view_count(); place++) {
    const kp_view *other = kp_view_at(place);
    char other_name[NAME_SIZE];
    if (other->file_number > highest) {
      name_for_file(other, other_name);
      highest = strcmp(name, other_name) == 0 ? other->file_number : highest;
    }
  }
  return highest + 1;
}

/* Version 1.0 of the format: a magic text, the length of the rest, and a Python dictionary that
 * spaces and a newline fill up. A View that is no whole number of elements is written as bytes. */
static bool write_header(int file, uint64_t bytes) {
  static const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_SIZE - 10, 0};
  kp_element_type type = *pattern.type;
  if (bytes % type.size != 0) {
    type = (kp_element_type){.kind = 'u', .size = 1};
  }
  char header[NPY_HEADER_SIZE];
  memcpy(header, magic, sizeof magic);
  size_t length = sizeof magic;
  length += (size_t)snprintf(header + length, sizeof header - length,
                             "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (%" PRIu64 ",)}",
                             __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', type.kind,
                             type.size, bytes / type.size);
  memset(header + length, ' ', sizeof header - length);
  header[sizeof header - 1] = '\n';
  return kp_write_all(file, header, sizeof header);
}

typedef struct {
  int file;
  int error_number; /* of the first failure to write */
} output;

static bool write_piece(const uint64_t *words, size_t size, uint64_t offset, void *context) {
  (void)offset;
  output *out = context;
  out->error_number = kp_write_all(out->file, words, size) ? 0 : errno;
  return out->error_number == 0;
}

static bool write_file(const kp_view *view, const char *path) {
  output out = {.file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  if (out.file < 0) {
    warn("write", path, kp_error_text(errno));
    return false;
  }
  kp_error error = {""};
  out.error_number = write_header(out.file, view->bytes) ? 0 : errno;
  bool is_whole = out.error_number == 0 && kp_contents_read(view, write_piece, &out, &error);
  if (close(out.file) != 0 && is_whole) {
    is_whole = false;
    out.error_number = errno;
  }
  if (!is_whole) {
    warn("write", path, out.error_number ? kp_error_text(out.error_number) : error.text);
    unlink(path);
  }
  return is_whole;
}

static bool dump_view(kp_view *view, const char *stage, bool is_fenced) {
  char name[NAME_SIZE];
  name_for_file(view, name);
  if (view->file_number == 0) {
    view->file_number = next_file_number(name);
  }
  /* No label's file name has a tilde, so a numbered name is never another View's. */
  char number[16] = "";
  if (view->file_number > 1) {
    snprintf(number, sizeof number, "~%u", view->file_number);
  }
  static char path[sizeof folder + 2 * (size_t)NAME_SIZE];
  snprintf(path, sizeof path, "%s/rank%u.%s%s.%s.npy", folder, kp_self()->rank, name, number,
           stage);
  if (view->is_cuda && !is_fenced) {
    warn("write", path, "the device cannot be waited for at that call");
    return false;
  }
  return write_file(view, path);
}

void kp_dump_views(const char *stage, bool is_fenced) {
  uint32_t written = 0;
  for (uint32_t place = 0; place < kp_view_count(); place++) {
    kp_view *view = kp_view_at(place);
    if (view->use->is_dumped && dump_view(view, stage, is_fenced)) {
      written++;
    }
  }
  has_written |= written > 0;
  if (!has_failed && written > 0) {
    kp_say_once("rank 0 wrote %u View%s to %s/" FOLDER_NAME " %s call %" PRIu64
                " of \"%.*s\", as flat %s arrays, since Kokkos gives no type or shape",
                written, written == 1 ? "" : "s", kp_files_folder(), stage, wanted_call,
                (int)kernel_length, kernel, pattern.type->name);
  }
}

void kp_dump_finish(void) {
  if (pattern.type && calls < wanted_call) {
    kp_say_once("KPMPI_DUMP=%s wrote nothing on rank 0, where the calls with exactly that label "
                "numbered %" PRIu64,
                kp_options.dump, (uint64_t)calls);
  } else if (pattern.type && !has_written && !has_failed) {
    kp_say_once("KPMPI_DUMP=%s wrote nothing on rank 0, where no View matched at that call",
                kp_options.dump);
  }
}
