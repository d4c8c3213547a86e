#include "libkpmpi/core/static_mpi.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool within(size_t size, size_t offset, size_t length) {
  return offset <= size && length <= size - offset;
}

static bool names_mpi(const char *file, size_t size) {
  static const char wanted[] = "PMPI_Finalize";
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file;
  if (size < sizeof *header || header->e_shoff % _Alignof(ElfW(Shdr)) != 0 ||
      !within(size, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)))) {
    return false;
  }
  const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(file + header->e_shoff);
  for (size_t i = 0; i < header->e_shnum; i++) {
    if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum) {
      const ElfW(Shdr) *names = &sections[sections[i].sh_link];
      return within(size, names->sh_offset, names->sh_size) &&
             memmem(file + names->sh_offset, names->sh_size, wanted, sizeof wanted);
    }
  }
  return false;
}

bool kp_program_contains_mpi(void) {
  struct stat status;
  int descriptor = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
  char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (file == MAP_FAILED) {
    return false;
  }
  bool found = names_mpi(file, size);
  munmap(file, size);
  return found;
}
