#include "kpreport/query/sites/kokkos_version.h"

#ifdef KP_HAVE_LIBDW
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* Kokkos::initialize(const InitializationSettings &) came with the variable. */
static bool is_of_new_kokkos(const char *name) {
  return name && (strcmp(name, "_ZN6Kokkos10initializeERKNS_22InitializationSettingsE") == 0 ||
                  (strncmp(name, "libkokkoscore.so.", strlen("libkokkoscore.so.")) == 0 &&
                   strverscmp(name, "libkokkoscore.so.3.7") >= 0));
}

bool kp_program_reads_tools_libs(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  elf_version(EV_CURRENT);
  Elf *elf = access(path, X_OK) == 0 ? elf_begin(file, ELF_C_READ_MMAP, NULL) : NULL;
  bool found = false;
  GElf_Shdr header;
  for (Elf_Scn *section = NULL;
       (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    GElf_Dyn entry;
    for (int i = 0; !found && gelf_getsym(data, i, &symbol); i++) {
      found = is_of_new_kokkos(elf_strptr(elf, header.sh_link, symbol.st_name));
    }
    for (int i = 0; !found && gelf_getdyn(data, i, &entry); i++) {
      found = entry.d_tag == DT_NEEDED &&
              is_of_new_kokkos(elf_strptr(elf, header.sh_link, entry.d_un.d_val));
    }
  }
  elf_end(elf);
  close(file);
  return found;
}
#else
bool kp_program_reads_tools_libs(const char *path) {
  (void)path;
  return false;
}
#endif
