#include "kpreport/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "kpreport/base/memory.h"

enum { SMALLEST_MAPPED = 1 << 20, LARGEST_READ = 512 << 20 };

static bool read_to_end(kp_bytes *bytes, int file, size_t expected, kp_error *error) {
  size_t capacity = 0;
  for (;;) {
    if (bytes->size == capacity) {
      if (capacity > LARGEST_READ) {
        return KP_FAIL(error, "it passes the limit of %d MiB for a pipe", LARGEST_READ >> 20);
      }
      capacity = capacity ? capacity * 2 : expected + 1;
      if (capacity > LARGEST_READ) {
        capacity = LARGEST_READ + 1;
      }
      bytes->data = bytes->block = kp_xrealloc(bytes->block, capacity, 1);
    }
    ssize_t count = read(file, (char *)bytes->block + bytes->size, capacity - bytes->size);
    if (count == 0) {
      return true;
    }
    if (count > 0) {
      bytes->size += (size_t)count;
    } else if (errno != EINTR) {
      return KP_FAIL(error, "%s", strerror(errno));
    }
  }
}

static bool read_open_file(kp_bytes *bytes, int file, bool named, kp_error *error) {
  struct stat status;
  if (fstat(file, &status) != 0) {
    return KP_FAIL(error, "%s", strerror(errno));
  }
  bytes->modified = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
  if (!named || !S_ISREG(status.st_mode)) {
    return read_to_end(bytes, file, SMALLEST_MAPPED, error);
  }
  size_t size = (size_t)status.st_size;
  bytes->stamp = kp_hash_mix(kp_hash_mix(status.st_ino, size), bytes->modified) | 1;
  void *mapping =
      size < SMALLEST_MAPPED ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapping == MAP_FAILED) {
    return read_to_end(bytes, file, size, error);
  }
  bytes->data = bytes->block = mapping;
  bytes->size = bytes->mapped = size;
  return true;
}

bool kp_bytes_read(kp_bytes *bytes, const char *path, kp_error *error) {
  *bytes = (kp_bytes){0};
  bool named = strcmp(path, "-") != 0;
  int file = named ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
  if (file < 0) {
    return KP_FAIL(error, "%s", strerror(errno));
  }
  bool ok = read_open_file(bytes, file, named, error);
  if (named) {
    close(file);
  }
  if (!ok) {
    kp_bytes_free(bytes);
  }
  return ok;
}

void kp_bytes_replace(kp_bytes *bytes, void *block, size_t size) {
  if (bytes->mapped) {
    munmap(bytes->block, bytes->mapped);
  } else {
    free(bytes->block);
  }
  bytes->data = bytes->block = block;
  bytes->size = size;
  bytes->mapped = 0;
}

void kp_bytes_free(kp_bytes *bytes) { kp_bytes_replace(bytes, NULL, 0); }
