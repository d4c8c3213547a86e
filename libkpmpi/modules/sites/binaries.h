/* The binaries that stacks pass through. Each has a name that is the same wherever it is loaded,
 * and is noted for the rank's file. A list is for one thread at a time. */
#ifndef KP_BINARIES_H
#define KP_BINARIES_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum { KP_BINARY_NAME_LENGTH = 8, KP_MAX_BINARIES = 256 };

typedef struct {
  uintptr_t start; /* of all its segments */
  uintptr_t end;
  uintptr_t bias;
  uintptr_t unwind_index; /* the address of its .eh_frame_hdr, or 0 */
  uintptr_t tables_start; /* of the readable segment that holds that index */
  uintptr_t tables_end;
  char name[KP_BINARY_NAME_LENGTH + 1];
  bool is_runtime; /* see formats/model/runtimes.h */
  bool is_kpmpi;
  bool is_openmp;
} kp_loaded_binary;

/* All zeros is empty. */
typedef struct {
  kp_loaded_binary known[KP_MAX_BINARIES];
  size_t count;
} kp_binaries;

/* Copies memory of this process, or returns false. */
typedef bool kp_memory_reader(void *to, uintptr_t from, size_t size);

/* The binary in the list that holds the address, or NULL. */
const kp_loaded_binary *kp_binary_known(const kp_binaries *binaries, uintptr_t address);

/* Adds a binary, whose `dlpi_name` is its absolute path, and returns it. The result is NULL if the
 * list is full. It does not enter the loader, and reads the binary's notes through `read`. */
const kp_loaded_binary *kp_binary_add(kp_binaries *binaries, const struct dl_phdr_info *info,
                                      kp_memory_reader *read);

#endif
