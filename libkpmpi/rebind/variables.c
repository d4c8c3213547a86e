#include "libkpmpi/rebind/variables.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libkpmpi/base/seccomp.h"

/* For what reads other code's variables, and the gaps that sanitizers put between them. */
#define READS_ANY_WORD __attribute__((no_sanitize("address", "thread")))

const kp_wrapper *kp_wrapper_of(const kp_wrapper *wrappers, const void *function) {
  for (const kp_wrapper *it = wrappers; function && it->name; it++) {
    if (*it->target == function) {
      return it;
    }
  }
  return NULL;
}

/* Asks the process's page map if `page_map` is its descriptor, and else mincore. */
static bool is_resident(uintptr_t page, uintptr_t page_size, int page_map) {
  if (page_map >= 0) {
    enum { PRESENT_BIT = 63 };
    uint64_t entry = 0;
    off_t place = (off_t)(page / page_size * sizeof entry);
    return pread(page_map, &entry, sizeof entry, place) > 0 && entry >> PRESENT_BIT;
  }
  unsigned char resident = 0;
  return mincore((void *)page, 1, &resident) == 0 && (resident & 1);
}

typedef bool (*span_visitor)(void **word, void **end, void *context);

/* Large arrays are mostly untouched, and must stay so. The program may have protected a page. */
static void each_resident_span(const kp_object *object, int page_map, span_visitor visit,
                               void *context) {
  uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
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
      if (is_resident(page, page_size, page_map) && kp_page_is_writable(page) &&
          !visit((void **)at, (void **)next, context)) {
        return;
      }
      at = next;
    }
  }
}

/* Visits the variables that started as zero, at most a page at a time, until `visit` gives false.
 * A seccomp filter may kill for mincore, while some sandboxes without one have no page map. */
static void each_span(const kp_object *object, span_visitor visit, void *context) {
  if (!kp_is_under_seccomp()) {
    each_resident_span(object, -1, visit, context);
    return;
  }
  int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (page_map >= 0) {
    each_resident_span(object, page_map, visit, context);
    close(page_map);
  }
}

typedef struct {
  const kp_wrapper *wrappers;
  bool found;
} redirection;

READS_ANY_WORD static bool redirect_words(void **word, void **end, void *context) {
  redirection *work = context;
  for (; word < end; word++) {
    void *value = __atomic_load_n(word, __ATOMIC_RELAXED);
    const kp_wrapper *wrapper = kp_wrapper_of(work->wrappers, value);
    if (wrapper && __sync_bool_compare_and_swap(word, value, (void *)wrapper->wrapper)) {
      work->found |= wrapper == work->wrappers;
    }
  }
  return true;
}

bool kp_redirect_variables(const kp_object *object, const kp_wrapper *wrappers) {
  redirection work = {wrappers, false};
  each_span(object, redirect_words, &work);
  return work.found;
}

typedef struct {
  void *const *values;
  size_t count;
  void **start; /* of the words that have matched so far */
  size_t matched;
} sequence;

READS_ANY_WORD static bool match_words(void **word, void **end, void *context) {
  sequence *wanted = context;
  for (; word < end && wanted->matched < wanted->count; word++) {
    void *value = __atomic_load_n(word, __ATOMIC_RELAXED);
    if (wanted->matched > 0 && word == wanted->start + wanted->matched &&
        value == wanted->values[wanted->matched]) {
      wanted->matched++;
    } else {
      wanted->start = word;
      wanted->matched = value == wanted->values[0];
    }
  }
  return wanted->matched < wanted->count;
}

void **kp_find_variables(const kp_object *object, void *const *values, size_t count) {
  sequence wanted = {.values = values, .count = count};
  each_span(object, match_words, &wanted);
  return wanted.matched == count ? wanted.start : NULL;
}
