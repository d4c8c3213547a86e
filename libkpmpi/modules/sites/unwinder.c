#include "libkpmpi/modules/sites/unwinder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libkpmpi/base/lock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/seccomp.h"
#include "libkpmpi/rebind/imports.h"

#define QUOTED(name) #name
#define TEXT_OF(name) QUOTED(name)
#define LIBRARY "libunwind-" TEXT_OF(UNW_TARGET) ".so.8"

#if defined(__x86_64__)
enum { FRAME_REGISTER = UNW_X86_64_RBP, LINK_REGISTER = -1 };
#elif defined(__aarch64__)
enum { FRAME_REGISTER = UNW_AARCH64_X29, LINK_REGISTER = UNW_AARCH64_X30 };
#else
enum { FRAME_REGISTER = -1, LINK_REGISTER = -2 };
#endif

/* The library exports this one for tools such as perf, but no header declares it. */
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                     unw_proc_info_t *found, int with_rules, void *argument);

/* unw_step is not among them: it takes a lock and makes two system calls for each frame. */
#define ENTRY_POINTS(X)                                                                            \
  X(create_addr_space)                                                                             \
  X(init_remote) X(reg_states_iterate) X(apply_reg_state) X(get_reg) X(search_table)

typedef struct {
#define MEMBER(name) __typeof__(unw_##name) *(name);
  ENTRY_POINTS(MEMBER)
#undef MEMBER
} entry_points;

/* How to get from a frame in one stretch of a function to its caller's. */
typedef struct kp_unwind_rule {
  uintptr_t start;
  uintptr_t end;
  uintptr_t function;
  const kp_loaded_binary *binary;
  uint32_t generation;
  uintptr_t state[]; /* libunwind's */
} rule;

/* What libunwind hands back to the functions below. */
typedef struct {
  kp_unwinder *unwinder;
  kp_registers registers;
  const kp_loaded_binary *binary; /* of the frame at hand */
  kp_unwound *stack;
  rule **slot;
  uintptr_t function;
  uintptr_t index_entry;  /* the address of the function's entry in the binary's index */
  uintptr_t word_address; /* of the word of its tables that was read last */
  uintptr_t word;
} walk;

/* After so many, a new rule takes the memory of the one that it replaces. */
enum { MAX_RULES = 2048 };

static entry_points unw;
static unw_addr_space_t space;

static bool read_half_word(const walk *at, uintptr_t address, int32_t *value) {
  uintptr_t word = 0;
  uintptr_t within = address % sizeof word;
  bool is_read =
      within % sizeof *value == 0 && at->unwinder->read_binary(at->binary, address - within, &word);
  memcpy(value, (char *)&word + (is_read ? within : 0), sizeof *value);
  return is_read;
}

/* Finds the last function that starts at or before the instruction. Every linker begins the index
 * (.eh_frame_hdr) with these encodings, the place of the tables and a count, and a sorted list of
 * functions follows. libunwind would read that list a byte at a time. */
static bool search_index(walk *at) {
  enum { COUNT_AT = 8, LIST_AT = 12, ENTRY_SIZE = 8 };
  uintptr_t index = at->binary->unwind_index;
  int32_t encodings = 0;
  int32_t end = 0;
  if (!index || !read_half_word(at, index, &encodings) ||
      memcmp(&encodings, "\x01\x1b\x03\x3b", sizeof encodings) != 0 ||
      !read_half_word(at, index + COUNT_AT, &end)) {
    return false;
  }
  for (int32_t first = 0; first < end;) {
    int32_t middle = first + (end - first) / 2;
    uintptr_t entry = index + LIST_AT + ENTRY_SIZE * (uintptr_t)middle;
    int32_t offset = 0;
    if (!read_half_word(at, entry, &offset)) {
      return false;
    }
    if (index + (uintptr_t)offset <= at->registers.instruction) {
      at->function = index + (uintptr_t)offset;
      at->index_entry = entry;
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return at->index_entry != 0;
}

static int find_function(unw_addr_space_t in, unw_word_t address, unw_proc_info_t *found,
                         int with_rules, void *argument) {
  const walk *at = argument;
  if (address < at->binary->start || address >= at->binary->end || !at->index_entry) {
    return -UNW_ENOINFO;
  }
  unw_dyn_info_t table = {.start_ip = at->binary->start,
                          .end_ip = at->binary->end,
                          .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                          .u.rti = {.segbase = at->binary->unwind_index,
                                    .table_len = 1,
                                    .table_data = at->index_entry}};
  return unw.search_table(in, address, &table, found, with_rules, argument);
}

static void release_function(unw_addr_space_t in, unw_proc_info_t *found, void *argument) {
  (void)in, (void)found, (void)argument;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind gives the type
static int find_generated_code(unw_addr_space_t in, unw_word_t *list, void *argument) {
  (void)in, (void)list, (void)argument;
  return -UNW_ENOINFO;
}

/* libunwind asks for a word once for each of its bytes. */
static bool read_table(walk *at, uintptr_t address, uintptr_t *word) {
  if (address != at->word_address) {
    at->word_address = at->unwinder->read_binary(at->binary, address, &at->word) ? address : 0;
  }
  *word = at->word;
  return at->word_address != 0;
}

static int read_memory(unw_addr_space_t in, unw_word_t address, unw_word_t *value, int write,
                       void *argument) {
  (void)in;
  walk *at = argument;
  /* A fibre's stack can lie in a binary's data, so its tables are told by their place. */
  bool is_table = at->slot || (address >= at->binary->start && address < at->binary->end &&
                               address - at->registers.stack > (1U << 20));
  bool is_read = !write && (is_table ? read_table(at, address, value)
                                     : at->unwinder->read_stack(address, value));
  return is_read ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t in, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument) {
  (void)in;
  const walk *at = argument;
  *value = 0;
  if (number == UNW_REG_SP) {
    *value = at->registers.stack;
  } else if (number == FRAME_REGISTER) {
    *value = at->registers.frame;
    at->stack->used_frame_register = true;
    at->stack->lacks_frame_register = *value == 0;
  } else if (number == LINK_REGISTER) {
    *value = at->registers.link;
#ifdef __aarch64__
  } else if (number == UNW_AARCH64_PC) {
#else
  } else if (number == UNW_REG_IP) {
#endif
    *value = at->registers.instruction;
  }
  return !write && *value ? 0 : -UNW_EBADREG;
}

/* Another thread may have taken these descriptors first, for a file of its own. */
static bool is_probing_pipe(const int ends[2]) {
  struct stat files[2];
  for (int i = 0; i < 2; i++) {
    if (fcntl(ends[i], F_GETPIPE_SZ) < 0 || !(fcntl(ends[i], F_GETFL) & O_NONBLOCK) ||
        fstat(ends[i], &files[i]) != 0) {
      return false;
    }
  }
  return files[0].st_ino == files[1].st_ino;
}

/* When it starts, libunwind opens a pipe on the lowest free descriptors and keeps it, to test
 * addresses in a way that is not used here. That pipe could become a closed stdout, so it goes. */
static unw_addr_space_t start_library(const entry_points *library) {
  static unw_accessors_t accessors = {.find_proc_info = find_function,
                                      .put_unwind_info = release_function,
                                      .get_dyn_info_list_addr = find_generated_code,
                                      .access_mem = read_memory,
                                      .access_reg = read_register};
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return NULL;
  }
  close(ends[0]);
  close(ends[1]);
  unw_addr_space_t made = library->create_addr_space(&accessors, 0);
  unw_cursor_t cursor;
  if (made) {
    library->init_remote(&cursor, made, &(walk){.stack = NULL});
  }
  if (is_probing_pipe(ends)) {
    close(ends[0]);
    close(ends[1]);
  }
  return made;
}

/* libunwind only wants to know whether the pages are mapped, and asks msync where it must. */
static int mincore_by_msync(void *start, size_t size, unsigned char *resident) {
  size_t page = (size_t)getpagesize();
  memset(resident, 1, (size + page - 1) / page);
  return msync(start, size, MS_ASYNC);
}

static bool replace_if_mincore(const kp_import *import, void *changes) {
  if (strcmp(import->name, "mincore") == 0) {
    kp_slot_change(changes, import->slot, (void *)mincore_by_msync);
  }
  return true;
}

/* libunwind calls mincore as it starts, for which a seccomp filter may kill. */
static void keep_from_mincore(const kp_object *object, void *code_of_library) {
  if (kp_object_holds(object, code_of_library)) {
    kp_slot_changes changes = {.object = object};
    kp_each_import(object, replace_if_mincore, &changes);
    kp_slots_store(&changes);
  }
}

/* Opened globally, the library's _Unwind_* could take over C++ exceptions. */
static bool open_library(entry_points *library) {
  void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
  bool found = handle != NULL;
#define FIND(name) found = found && (library->name = dlsym(handle, TEXT_OF(unw_##name)));
  ENTRY_POINTS(FIND)
#undef FIND
  if (!found) {
    dlerror();
  } else if (kp_is_under_seccomp()) {
    kp_each_object(0, keep_from_mincore, (void *)library->init_remote);
  }
  return found;
}

bool kp_unwinder_ready(void) {
  static kp_lock opening;
  static atomic_bool tried;
  if (!atomic_load_explicit(&tried, memory_order_acquire)) {
    /* Not under the lock: another thread may come to a hook while it holds the loader's. */
    entry_points library;
    bool opened = open_library(&library);
    kp_lock_take(&opening);
    if (!KP_LOAD(tried) && opened) {
      unw = library;
      space = start_library(&library);
    }
    atomic_store_explicit(&tried, true, memory_order_release);
    kp_lock_drop(&opening);
  }
  return space != NULL;
}

/* It is called for each stretch of a function in turn. */
static int keep_rule(void *argument, void *state, size_t size, unw_word_t start, unw_word_t end) {
  walk *at = argument;
  if (at->registers.instruction >= end) {
    return 0;
  }
  if (!*at->slot) {
    *at->slot = kp_keep(sizeof(rule) + size, _Alignof(rule));
  }
  if (*at->slot) {
    **at->slot = (rule){start, end, at->function, at->binary, at->unwinder->generation};
    memcpy((*at->slot)->state, state, size);
  }
  return -UNW_ESTOPUNWIND;
}

static bool is_rule_for(const kp_unwinder *unwinder, const rule *known, uintptr_t address) {
  return known && address >= known->start && address < known->end &&
         known->generation == unwinder->generation;
}

static size_t slot_of(uintptr_t address) {
  return (address * 0x9e3779b97f4a7c15U >> 32) % KP_UNWIND_RULES;
}

/* Most calls that a function makes lie in one stretch, so its latest rule is tried first. */
static rule *find_rule(kp_unwinder *unwinder, uintptr_t address) {
  walk search = {.unwinder = unwinder,
                 .registers = {.instruction = address, .stack = 1, .link = address},
                 .binary = unwinder->binary_at(address)};
  if (!search.binary || !search_index(&search)) {
    return NULL;
  }
  search.slot = &unwinder->rules_by_function[slot_of(search.function)];
  if (is_rule_for(unwinder, *search.slot, address)) {
    return *search.slot;
  }
  /* The rule that is there stays with the addresses that lead to it. */
  if (unwinder->rules_made < MAX_RULES) {
    unwinder->rules_made++;
    *search.slot = NULL;
  }
  unw_cursor_t cursor;
  if (unw.init_remote(&cursor, space, &search) == 0) {
    unw.reg_states_iterate(&cursor, keep_rule, &search);
  }
  return is_rule_for(unwinder, *search.slot, address) ? *search.slot : NULL;
}

/* NULL for code that has no unwind tables. */
static rule *rule_at(kp_unwinder *unwinder, uintptr_t address) {
  rule **slot = &unwinder->rules_by_address[slot_of(address)];
  if (!is_rule_for(unwinder, *slot, address)) {
    *slot = find_rule(unwinder, address);
  }
  return *slot;
}

void kp_unwind(kp_unwinder *unwinder, kp_registers registers, uint32_t limit, kp_unwound *stack) {
  stack->count = 0;
  stack->is_whole = stack->used_frame_register = stack->lacks_frame_register = false;
  walk at = {.unwinder = unwinder, .registers = registers, .stack = stack};
  unw_cursor_t cursor;
  if (unw.init_remote(&cursor, space, &at) != 0) {
    return;
  }
  for (unw_word_t address = registers.instruction + 1; stack->count < limit;) {
    rule *found = rule_at(unwinder, address - 1);
    at.binary = found ? found->binary : unwinder->binary_at(address - 1);
    if (!at.binary) {
      /* Generated code, or no code at all. */
      return;
    }
    stack->frames[stack->count++] =
        (kp_unwound_frame){address, found ? found->function : address - 1, at.binary};
    unw.get_reg(&cursor, UNW_REG_SP, &stack->last_stack);
    int result = found ? unw.apply_reg_state(&cursor, found->state) : -UNW_ENOINFO;
    if (result <= 0 || unw.get_reg(&cursor, UNW_REG_IP, &address) != 0 || address == 0) {
      stack->is_whole = result == 0 || address == 0;
      return;
    }
  }
}

void kp_unwinder_forget(kp_unwinder *unwinder) {
  unwinder->binaries.count = 0;
  unwinder->generation++;
}
