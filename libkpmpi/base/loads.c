#include "libkpmpi/base/loads.h"

#include <link.h>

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
