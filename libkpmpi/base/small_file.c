#include "libkpmpi/base/small_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

size_t kp_read_small_file(const char *path, char *text, size_t size) {
  size_t length = 0;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    for (ssize_t got;
         length + 1 < size && (got = read(file, text + length, size - 1 - length)) > 0;) {
      length += (size_t)got;
    }
    close(file);
  }
  text[length] = '\0';
  return length;
}

uint64_t kp_number_after(const char *text, const char *key) {
  const char *at = strstr(text, key);
  if (!at) {
    return 0;
  }
  at += strlen(key);
  uint64_t number = 0;
  for (at += strspn(at, " \t"); *at >= '0' && *at <= '9'; at++) {
    number = number * 10 + (uint64_t)(*at - '0');
  }
  return number;
}
