#include "libkpmpi/rebind/variables.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

const kp_wrapper *kp_wrapper_of(const kp_wrapper *wrappers, const void *function) {
  for (const kp_wrapper *it = wrappers; function && it->name; it++) {
    if (*it->target == function) {
      return it;
    }
  }
  return NULL;
}

/* It reads other code's variables, and the gaps that sanitizers put between them. */
__attribute__((no_sanitize("address", "thread"))) static bool
redirect_words(void **word, void **end, const kp_wrapper *wrappers) {
  bool found = false;
  for (; word < end; word++) {
    void *value = __atomic_load_n(word, __ATOMIC_RELAXED);
    const kp_wrapper *wrapper = kp_wrapper_of(wrappers, value);
    if (wrapper && __sync_bool_compare_and_swap(word, value, (void *)wrapper->wrapper)) {
      found |= wrapper == wrappers;
    }
  }
  return found;
}

/* Large arrays are mostly untouched, and must stay so. The program may have protected a page. */
static bool is_worth_reading(uintptr_t page) {
  unsigned char resident = 0;
  return mincore((void *)page, 1, &resident) == 0 && (resident & 1) && kp_page_is_writable(page);
}

bool kp_redirect_variables(const kp_object *object, const kp_wrapper *wrappers) {
  uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
  bool found = false;
  for (size_t i = 0; i < object->header_count; i++) {
    const ElfW(Phdr) *segment = &object->headers[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) {
      continue;
    }
    uintptr_t start = object->base + segment->p_vaddr;
    uintptr_t end = (start + segment->p_memsz) & -sizeof(void *);
    for (uintptr_t at = (start + segment->p_filesz) & -sizeof(void *); at < end;) {
      uintptr_t page = at & -page_size;
      uintptr_t next = page + page_size < end ? page + page_size : end;
      if (is_worth_reading(page)) {
        found |= redirect_words((void **)at, (void **)next, wrappers);
      }
      at = next;
    }
  }
  return found;
}
