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

static bool section_has(const char *file, size_t size, const ElfW(Shdr) * section,
                        const char *word) {
  return within(size, section->sh_offset, section->sh_size) &&
         memmem(file + section->sh_offset, section->sh_size, word, strlen(word) + 1);
}

/* A stripped program is known by the name that the standard makes every MPI give to one of its
 * communicators. The symbols come first, since a stand-in for MPI can have that name too. */
static bool names_mpi(const char *file, size_t size) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file;
  if (size < sizeof *header || header->e_shoff % _Alignof(ElfW(Shdr)) != 0 ||
      !within(size, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)))) {
    return false;
  }
  const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(file + header->e_shoff);
  for (size_t i = 0; i < header->e_shnum; i++) {
    if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum) {
      return section_has(file, size, &sections[sections[i].sh_link], "PMPI_Finalize");
    }
  }
  for (size_t i = 0; i < header->e_shnum; i++) {
    bool holds_constants =
        sections[i].sh_type == SHT_PROGBITS &&
        (sections[i].sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC;
    if (holds_constants && section_has(file, size, &sections[i], "MPI_COMM_SELF")) {
      return true;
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
