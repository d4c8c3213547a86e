#include "libkpmpi/modules/samples/code.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK_WORDS = 128, BLOCKS = 32, MAX_SEGMENTS = 32 };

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

/* A line of the maps is "START-END RIGHTS OFFSET DEVICE INODE PATH". */
typedef struct {
  uintptr_t wanted;
  uintptr_t header; /* where the file of the latest lines begins */
  char path[PATH_MAX];
  bool is_code;
} search;

/* Returns true once the search is over. */
static bool take_line(search *at, char *line) {
  static const char deleted[] = " (deleted)";
  uintptr_t start = strtoull(line, &line, 16);
  uintptr_t end = strtoull(line + 1, &line, 16);
  bool is_code = line[3] == 'x';
  uintptr_t offset = strtoull(line + 5, &line, 16);
  const char *path = strstr(line, "[vdso]") ? "linux-vdso.so.1" : strchr(line, '/');
  if (start > at->wanted) {
    return true;
  }
  size_t length = path ? strlen(path) : 0;
  if (length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0) {
    length -= strlen(deleted);
  }
  if (length == 0 || length >= sizeof at->path) {
    return false;
  }
  bool is_same_file = strncmp(at->path, path, length) == 0 && !at->path[length];
  /* A small library's later segments can begin in its first page too. */
  if (offset == 0 && !(is_same_file && start - at->header < (1U << 17))) {
    at->header = start;
    *stpncpy(at->path, path, length) = '\0';
    is_same_file = true;
  }
  at->is_code = at->wanted < end && is_code && is_same_file;
  return at->wanted < end;
}

static void search_maps(search *at) {
  static char text[2 * PATH_MAX];
  int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return;
  }
  bool is_over = false;
  size_t kept = 0;
  for (ssize_t got; !is_over && (got = read(descriptor, text + kept, sizeof text - kept)) > 0;) {
    char *line = text;
    char *end = text + kept + got;
    for (char *stop; !is_over && (stop = memchr(line, '\n', (size_t)(end - line)));
         line = stop + 1) {
      *stop = '\0';
      is_over = take_line(at, line);
    }
    kept = (size_t)(end - line);
    memmove(text, line, kept);
  }
  close(descriptor);
}

const kp_loaded_binary *kp_code_find(kp_binaries *binaries, uintptr_t address) {
  static search at;
  static ElfW(Phdr) segments[MAX_SEGMENTS];
  at.wanted = address;
  at.is_code = false;
  at.path[0] = '\0';
  search_maps(&at);
  ElfW(Ehdr) header;
  if (!at.is_code || !kp_read_safely(&header, at.header, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
      !kp_read_safely(segments, at.header + header.e_phoff, header.e_phnum * sizeof *segments)) {
    return NULL;
  }
  for (size_t i = 0; i < header.e_phnum; i++) {
    if (segments[i].p_type == PT_LOAD) {
      struct dl_phdr_info info = {.dlpi_addr =
                                      at.header + segments[i].p_offset - segments[i].p_vaddr,
                                  .dlpi_name = at.path,
                                  .dlpi_phdr = segments,
                                  .dlpi_phnum = header.e_phnum};
      kp_binary_add(binaries, &info, kp_read_safely);
      break;
    }
  }
  return kp_binary_known(binaries, address);
}
