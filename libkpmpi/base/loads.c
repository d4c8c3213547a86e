#include "libkpmpi/base/loads.h"

#include <link.h>
#include <string.h>

static int read_count(struct dl_phdr_info *info, size_t size, void *count) {
  (void)size;
  *(unsigned long long *)count = info->dlpi_adds;
  return 1;
}

unsigned long long kp_load_count(void) {
  unsigned long long count = 0;
  dl_iterate_phdr(read_count, &count);
  return count;
}

static int has_name(struct dl_phdr_info *info, size_t size, void *wanted) {
  (void)size;
  const char *start = *(const char **)wanted;
  return strncmp(basename(info->dlpi_name), start, strlen(start)) == 0;
}

bool kp_is_loaded(const char *start) { return dl_iterate_phdr(has_name, &start) != 0; }
