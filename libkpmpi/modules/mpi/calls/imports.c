#include "libkpmpi/modules/mpi/calls/imports.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__aarch64__)
enum { PLT_SLOT = R_AARCH64_JUMP_SLOT, GOT_SLOT = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#else
enum { PLT_SLOT = R_X86_64_JUMP_SLOT, GOT_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#endif

typedef struct {
  const Elf64_Sym *symbols;
  const char *strings;
  const uint32_t *gnu_hash;
  const Elf64_Rela *plt;
  size_t plt_count;
  const Elf64_Rela *data;
  size_t data_count;
  size_t relative_count; /* the first of `data`, which name no symbol */
} tables;

static const ElfW(Phdr) * segment_at(const kp_object *object, uint32_t type, uintptr_t address) {
  for (size_t i = 0; i < object->header_count; i++) {
    const ElfW(Phdr) *header = &object->headers[i];
    if (header->p_type == type &&
        (type != PT_LOAD || address - (object->base + header->p_vaddr) < header->p_memsz)) {
      return header;
    }
  }
  return NULL;
}

bool kp_object_holds(const kp_object *object, const void *address) {
  return segment_at(object, PT_LOAD, (uintptr_t)address) != NULL;
}

/* glibc relocates the dynamic section where it is writable; musl never does. */
static const void *address_of(const kp_object *object, const Elf64_Dyn *entry) {
  const void *address = (const void *)entry->d_un.d_ptr;
  return kp_object_holds(object, address) ? address
                                          : (const void *)(object->base + entry->d_un.d_ptr);
}

static tables read_tables(const kp_object *object) {
  tables found = {0};
  const ElfW(Phdr) *dynamic = segment_at(object, PT_DYNAMIC, 0);
  const Elf64_Dyn *entry = dynamic ? (const Elf64_Dyn *)(object->base + dynamic->p_vaddr) : NULL;
  for (; entry && entry->d_tag != DT_NULL; entry++) {
    switch (entry->d_tag) {
    case DT_SYMTAB:
      found.symbols = address_of(object, entry);
      break;
    case DT_STRTAB:
      found.strings = address_of(object, entry);
      break;
    case DT_GNU_HASH:
      found.gnu_hash = address_of(object, entry);
      break;
    case DT_JMPREL:
      found.plt = address_of(object, entry);
      break;
    case DT_RELA:
      found.data = address_of(object, entry);
      break;
    case DT_PLTRELSZ:
      found.plt_count = entry->d_un.d_val / sizeof(Elf64_Rela);
      break;
    case DT_RELASZ:
      found.data_count = entry->d_un.d_val / sizeof(Elf64_Rela);
      break;
    case DT_RELACOUNT:
      found.relative_count = entry->d_un.d_val;
      break;
    default:
      break;
    }
  }
  return found;
}

static bool visit_relocation(const kp_object *object, const tables *in,
                             const Elf64_Rela *relocation, kp_import_visitor visit, void *context) {
  uint64_t type = ELF64_R_TYPE(relocation->r_info);
  if ((type != PLT_SLOT && type != GOT_SLOT && type != POINTER) || relocation->r_addend != 0 ||
      relocation->r_offset % sizeof(void *) != 0) {
    return true;
  }
  const Elf64_Sym *symbol = &in->symbols[ELF64_R_SYM(relocation->r_info)];
  kp_import import = {in->strings + symbol->st_name, (void **)(object->base + relocation->r_offset),
                      type == PLT_SLOT};
  return symbol->st_shndx != SHN_UNDEF || visit(&import, context);
}

bool kp_each_import(const kp_object *object, kp_import_visitor visit, void *context) {
  tables in = KP_CAN_REBIND ? read_tables(object) : (tables){0};
  if (!in.symbols || !in.strings) {
    return true;
  }
  bool going = true;
  for (size_t i = 0; going && in.plt && i < in.plt_count; i++) {
    going = visit_relocation(object, &in, &in.plt[i], visit, context);
  }
  for (size_t i = in.relative_count; going && in.data && i < in.data_count; i++) {
    going = visit_relocation(object, &in, &in.data[i], visit, context);
  }
  return going;
}

static bool is_unwanted(const kp_import *import, void *wanted) {
  return !(*(kp_name_test *)wanted)(import->name);
}

/* Undefined symbols come before those that are hashed, and are far fewer than the relocations. The
 * count is not set in a library that exports nothing. */
bool kp_library_imports(const kp_object *library, kp_name_test wanted) {
  tables in = KP_CAN_REBIND ? read_tables(library) : (tables){0};
  uint32_t unhashed = in.symbols && in.strings && in.gnu_hash ? in.gnu_hash[1] : 0;
  for (uint32_t i = 1; i < unhashed; i++) {
    if (wanted(in.strings + in.symbols[i].st_name)) {
      return true;
    }
  }
  return unhashed <= 1 && !kp_each_import(library, is_unwanted, &wanted);
}

/* The loader protects whole pages, and rounds both ends of the range down. */
static bool is_locked(const kp_object *object, uintptr_t page, size_t page_size) {
  const ElfW(Phdr) *relro = segment_at(object, PT_GNU_RELRO, 0);
  uintptr_t start = relro ? object->base + relro->p_vaddr : 0;
  return relro && page >= (start & -page_size) && page < ((start + relro->p_memsz) & -page_size);
}

size_t kp_slots_store(const kp_object *object, const kp_slot_change *changes, size_t count) {
  size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
  size_t stored = 0;
  for (const kp_slot_change *it = changes, *end = changes + count; it < end;) {
    uintptr_t page = (uintptr_t)it->slot & -page_size;
    bool locked = is_locked(object, page, page_size);
    bool open = !locked || mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) == 0;
    for (; it < end && ((uintptr_t)it->slot & -page_size) == page; it++) {
      const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, (uintptr_t)it->slot);
      if (open && segment && (segment->p_flags & PF_W)) {
        __atomic_store_n(it->slot, it->value, __ATOMIC_RELEASE);
        stored++;
      }
    }
    if (locked && open) {
      mprotect((void *)page, page_size, PROT_READ);
    }
  }
  return stored;
}
