#include "libkpmpi/modules/sites/binaries.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/stamp.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/record/facts.h"

#define OWN_PROGRAM "/proc/self/exe"

typedef struct {
  uintptr_t start; /* of the segment that holds its code */
  uintptr_t end;
  uintptr_t bias;
  char name[KP_BINARY_NAME_LENGTH + 1];
} binary;

typedef struct {
  uintptr_t address;
  binary found;
  char path[PATH_MAX];
  char build_id[KP_BUILD_ID_SIZE];
} lookup;

enum { MAX_BINARIES = 256 };

static binary known[MAX_BINARIES];
static size_t known_count;
static lookup last; /* too big for the stack of a fibre */

static void read_build_id(char *out, const unsigned char *notes, size_t size, size_t alignment) {
  size_t mask = alignment == 8 ? 7 : 3;
  ElfW(Nhdr) note;
  for (size_t at = 0; at + sizeof note <= size;) {
    memcpy(&note, notes + at, sizeof note);
    size_t content = (at + sizeof note + note.n_namesz + mask) & ~mask;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && content + note.n_descsz <= size &&
        memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      kp_build_id_text(out, notes + content, note.n_descsz);
    }
    at = (content + note.n_descsz + mask) & ~mask;
  }
}

static int match_binary(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  lookup *wanted = context;
  const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum;
  const ElfW(Phdr) *code = info->dlpi_phdr;
  while (code < end && (code->p_type != PT_LOAD ||
                        wanted->address - info->dlpi_addr - code->p_vaddr >= code->p_memsz)) {
    code++;
  }
  if (code == end) {
    return 0;
  }
  uintptr_t start = info->dlpi_addr + code->p_vaddr;
  wanted->found = (binary){start, start + code->p_memsz, info->dlpi_addr, ""};
  snprintf(wanted->path, sizeof wanted->path, "%s", info->dlpi_name);
  wanted->build_id[0] = '\0';
  for (const ElfW(Phdr) *part = info->dlpi_phdr; part < end; part++) {
    if (part->p_type == PT_NOTE) {
      read_build_id(wanted->build_id, (const unsigned char *)(info->dlpi_addr + part->p_vaddr),
                    part->p_memsz, part->p_align);
    }
  }
  return 1;
}

/* A file that was written after the run began may not be the one that is loaded. */
static void stamp(lookup *wanted) {
  struct stat file;
  if (stat(wanted->path[0] ? wanted->path : OWN_PROGRAM, &file) == 0 &&
      (uint64_t)file.st_mtime <= kp_clock_origin().real_ns / 1000000000) {
    kp_stamp_text(wanted->build_id, &file);
  }
}

static void make_path_absolute(char path[PATH_MAX]) {
  static char absolute[PATH_MAX];
  if (!path[0]) {
    ssize_t length = readlink(OWN_PROGRAM, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
  } else if (path[0] != '/' && realpath(path, absolute)) {
    memcpy(path, absolute, strlen(absolute) + 1);
  }
}

/* Describes the binary at the address in `last`. */
static bool look_up(uintptr_t address) {
  last.address = address;
  if (!dl_iterate_phdr(match_binary, &last)) {
    return false;
  }
  if (!last.build_id[0]) {
    stamp(&last);
  }
  make_path_absolute(last.path);
  /* Stamps of different files can be equal, and one build can lie in several folders. */
  const char *file = basename(last.path);
  uint64_t hash = kp_hash_bytes(last.build_id, strlen(last.build_id), 0);
  snprintf(last.found.name, sizeof last.found.name, "%08x",
           (unsigned)kp_hash_bytes(file, strlen(file), hash));
  return true;
}

static const binary *binary_at(uintptr_t address) {
  for (size_t i = 0; i < known_count; i++) {
    if (address >= known[i].start && address < known[i].end) {
      return &known[i];
    }
  }
  if (known_count == MAX_BINARIES || !look_up(address)) {
    return NULL;
  }
  kp_fact_module(last.found.name, last.path, last.build_id);
  known[known_count] = last.found;
  return &known[known_count++];
}

static int count_unloads(struct dl_phdr_info *info, size_t size, void *unloads) {
  (void)size;
  *(unsigned long long *)unloads = info->dlpi_subs;
  return 1;
}

bool kp_binaries_refresh(void) {
  static unsigned long long unloads_seen;
  unsigned long long unloads = 0;
  dl_iterate_phdr(count_unloads, &unloads);
  if (unloads == unloads_seen) {
    return false;
  }
  known_count = 0;
  unloads_seen = unloads;
  return true;
}

static int count_own_frames(const uintptr_t *frames, int count) {
  static binary own;
  if (!own.end && look_up((uintptr_t)count_own_frames)) {
    own = last.found;
  }
  int first = 0;
  while (first < count && frames[first] >= own.start && frames[first] < own.end) {
    first++;
  }
  return first;
}

void kp_backtrace_text(char *out, const uintptr_t *frames, int count) {
  const binary *previous = NULL;
  for (int i = count_own_frames(frames, count); i < count; i++) {
    const binary *owner = binary_at(frames[i] - 1);
    if (!owner) {
      /* Generated code: what called it is not the first frame outside Kokkos. */
      break;
    }
    uintptr_t offset = frames[i] - owner->bias;
    if (owner == previous) {
      out += sprintf(out, ",%" PRIxPTR, offset);
    } else {
      out += sprintf(out, "%s%s+%" PRIxPTR, previous ? " " : "", owner->name, offset);
    }
    previous = owner;
  }
  *out = '\0';
}
