#include "libkpmpi/modules/sites/binaries.h"

#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/stamp.h"
#include "formats/model/runtimes.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/record/facts.h"

enum { MAX_NOTES = 512 };

static void read_build_id(char *out, const unsigned char *notes, size_t size, size_t alignment) {
  size_t mask = alignment == 8 ? 7 : 3;
  ElfW(Nhdr) note;
  for (size_t at = 0; at + sizeof note <= size;) {
    memcpy(&note, notes + at, sizeof note);
    size_t content = (at + sizeof note + note.n_namesz + mask) & ~mask;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && content + note.n_descsz <= size &&
        memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      kp_build_id_text(out, notes + content, note.n_descsz);
    }
    at = (content + note.n_descsz + mask) & ~mask;
  }
}

/* A file that was written after the run began may not be the one that is loaded. */
static void stamp(char *out, const char *path) {
  struct stat file;
  if (stat(path, &file) == 0 && (uint64_t)file.st_mtime <= kp_clock_origin().real_ns / KP_SECOND) {
    kp_stamp_text(out, &file);
  }
}

const kp_loaded_binary *kp_binary_known(const kp_binaries *binaries, uintptr_t address) {
  for (size_t i = 0; i < binaries->count; i++) {
    if (address >= binaries->known[i].start && address < binaries->known[i].end) {
      return &binaries->known[i];
    }
  }
  return NULL;
}

static void find_segment_of_tables(kp_loaded_binary *binary, const struct dl_phdr_info *info) {
  for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
       part++) {
    uintptr_t start = info->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_LOAD && part->p_flags & PF_R &&
        binary->unwind_index - start < part->p_filesz) {
      binary->tables_start = start;
      binary->tables_end = start + part->p_filesz;
    }
  }
}

const kp_loaded_binary *kp_binary_add(kp_binaries *binaries, const struct dl_phdr_info *info,
                                      kp_memory_reader *read) {
  if (binaries->count == KP_MAX_BINARIES) {
    return NULL;
  }
  const char *file = basename(info->dlpi_name);
  kp_loaded_binary *binary = &binaries->known[binaries->count++];
  *binary = (kp_loaded_binary){.start = UINTPTR_MAX,
                               .bias = info->dlpi_addr,
                               .is_runtime = kp_binary_is_runtime(file),
                               .is_kpmpi = kp_binary_is_kpmpi(file),
                               .is_openmp = strncmp(file, "libgomp", strlen("libgomp")) == 0};
  char build_id[KP_BUILD_ID_SIZE] = "";
  for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
       part++) {
    uintptr_t start = info->dlpi_addr + part->p_vaddr;
    unsigned char notes[MAX_NOTES];
    size_t size = part->p_memsz < sizeof notes ? part->p_memsz : sizeof notes;
    if (part->p_type == PT_LOAD) {
      binary->start = start < binary->start ? start : binary->start;
      binary->end = start + part->p_memsz;
    } else if (part->p_type == PT_GNU_EH_FRAME) {
      binary->unwind_index = start;
    } else if (part->p_type == PT_NOTE && read(notes, start, size)) {
      read_build_id(build_id, notes, size, part->p_align);
    }
  }
  find_segment_of_tables(binary, info);
  if (!build_id[0]) {
    stamp(build_id, info->dlpi_name);
  }
  /* Stamps of different files can be equal, and one build can lie in several folders. */
  uint64_t hash = kp_hash_bytes(file, strlen(file), kp_hash_bytes(build_id, strlen(build_id), 0));
  snprintf(binary->name, sizeof binary->name, "%08x", (unsigned)hash);
  kp_fact_module(binary->name, info->dlpi_name, build_id);
  return binary;
}
