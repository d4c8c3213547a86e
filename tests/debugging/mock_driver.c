#include "tests/debugging/mock_driver.h"

#include <string.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NOT_FOUND = 500 };

int cuMemcpy(uint64_t to, uint64_t from, size_t bytes) {
  if (!(from & MOCK_DEVICE_BIT)) {
    return INVALID_VALUE;
  }
  memcpy((void *)to, (const void *)(from & ~MOCK_DEVICE_BIT), bytes);
  return SUCCESS;
}

int cuMemGetAddressRange_v2(uint64_t *block, size_t *bytes, uint64_t address) {
  *block = address;
  *bytes = 0;
  return NOT_FOUND;
}
