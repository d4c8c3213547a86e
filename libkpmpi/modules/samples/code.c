#include "libkpmpi/modules/samples/code.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
  BLOCK_WORDS = 128,
  BLOCKS = 32,
  MAX_SEGMENTS = 32,
  MAX_MAPPINGS = 1024,
  SMALL_LIBRARY = 1 << 17
};

static uintptr_t block_addresses[BLOCKS];
static uintptr_t blocks[BLOCKS][BLOCK_WORDS];

bool kp_read_safely(void *to, uintptr_t from, size_t size) {
  struct iovec local = {to, size};
  struct iovec remote = {(void *)from, size};
  return syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0) == (long)size;
}

bool kp_read_word_safely(uintptr_t address, uintptr_t *word) {
  uintptr_t start = address - address % sizeof *blocks;
  size_t slot = address / sizeof *blocks % BLOCKS;
  if (start == 0 || address % sizeof *word != 0) {
    return false;
  }
  if (block_addresses[slot] != start) {
    block_addresses[slot] = 0;
    if (!kp_read_safely(blocks[slot], start, sizeof *blocks)) {
      return false;
    }
    block_addresses[slot] = start;
  }
  *word = blocks[slot][(address - start) / sizeof *word];
  return true;
}

void kp_code_forget_words(void) { memset(block_addresses, 0, sizeof block_addresses); }

/* The code that files hold, from the last reading of the maps. */
typedef struct {
  uintptr_t start;
  uintptr_t end;
  uintptr_t header; /* where its file begins */
  const char *path;
} mapping;

static mapping mappings[MAX_MAPPINGS];
static size_t mapping_count;
static char paths[MAX_MAPPINGS * 128];
static size_t paths_size;

void kp_code_forget_mappings(void) { mapping_count = 0; }

/* A line is "START-END RIGHTS OFFSET DEVICE INODE PATH". `file` is that of the lines before. */
static void take_line(mapping *file, char *line) {
  static const char deleted[] = " (deleted)";
  const char *path = strchr(line, '/');
  if (!path && strstr(line, "[vdso]")) {
    path = "linux-vdso.so.1";
  }
  size_t length = path ? strlen(path) : 0;
  if (length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0) {
    length -= strlen(deleted);
  }
  if (length == 0 || length >= sizeof paths - paths_size || mapping_count == MAX_MAPPINGS) {
    return;
  }
  file->start = strtoull(line, &line, 16);
  file->end = strtoull(line + 1, &line, 16);
  bool is_code = line[3] == 'x';
  bool is_first_page = strtoull(line + 5, NULL, 16) == 0;
  bool is_same_file = file->path && strncmp(file->path, path, length) == 0 && !file->path[length];
  /* A small library's later segments can begin in its first page too. */
  if (is_first_page && !(is_same_file && file->start - file->header < SMALL_LIBRARY)) {
    file->header = file->start;
    file->path = paths + paths_size;
    *stpncpy(paths + paths_size, path, length) = '\0';
    is_same_file = true;
  }
  if (is_code && is_same_file) {
    mappings[mapping_count++] = *file;
    paths_size += file->path == paths + paths_size ? length + 1 : 0;
  }
}

static void read_maps(void) {
  static char text[2 * PATH_MAX];
  int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return;
  }
  mapping file = {0};
  mapping_count = paths_size = 0;
  size_t kept = 0;
  for (ssize_t got; (got = read(descriptor, text + kept, sizeof text - kept)) > 0;) {
    char *line = text;
    char *end = text + kept + got;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
      *stop = '\0';
      take_line(&file, line);
    }
    kept = (size_t)(end - line);
    memmove(text, line, kept);
  }
  close(descriptor);
}

static const mapping *mapping_at(uintptr_t address) {
  for (size_t i = 0; i < mapping_count; i++) {
    if (address >= mappings[i].start && address < mappings[i].end) {
      return &mappings[i];
    }
  }
  return NULL;
}

const kp_loaded_binary *kp_code_find(kp_binaries *binaries, uintptr_t address) {
  static ElfW(Phdr) segments[MAX_SEGMENTS];
  if (!mapping_at(address)) {
    read_maps();
  }
  const mapping *at = mapping_at(address);
  ElfW(Ehdr) header;
  if (!at || !kp_read_safely(&header, at->header, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
      !kp_read_safely(segments, at->header + header.e_phoff, header.e_phnum * sizeof *segments)) {
    return NULL;
  }
  for (size_t i = 0; i < header.e_phnum; i++) {
    if (segments[i].p_type == PT_LOAD) {
      struct dl_phdr_info info = {.dlpi_addr =
                                      at->header + segments[i].p_offset - segments[i].p_vaddr,
                                  .dlpi_name = at->path,
                                  .dlpi_phdr = segments,
                                  .dlpi_phnum = header.e_phnum};
      kp_binary_add(binaries, &info, kp_read_safely);
      break;
    }
  }
  return kp_binary_known(binaries, address);
}
