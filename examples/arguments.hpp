// The examples' numeric arguments, read after Kokkos::initialize has taken its own.
#ifndef EXAMPLES_ARGUMENTS_HPP
#define EXAMPLES_ARGUMENTS_HPP

#include <cstdlib>

// Argument `index` if it is a number from 1 to `limit`, `fallback` if it is absent, else 0.
inline int count_argument(int argc, char **argv, int index, int fallback, int limit) {
  if (index >= argc) {
    return fallback;
  }
  char *end = nullptr;
  const long value = std::strtol(argv[index], &end, 10);
  return *end == '\0' && value >= 1 && value <= limit ? static_cast<int>(value) : 0;
}

#endif
