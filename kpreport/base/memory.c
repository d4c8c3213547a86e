#include "kpreport/base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"

static _Thread_local jmp_buf *catcher;

void kp_out_of_memory(void) {
  if (catcher) {
    longjmp(*catcher, 1);
  }
  exit(kp_complain("out of memory: this input needs more than the machine, or ulimit, allows"));
}

bool kp_catch_out_of_memory(void (*work)(void *context), void *context) {
  jmp_buf *outer = catcher;
  jmp_buf here;
  if (setjmp(here) != 0) {
    catcher = outer;
    return false;
  }
  catcher = &here;
  work(context);
  catcher = outer;
  return true;
}

void *kp_xcalloc(size_t count, size_t size) {
  return kp_allocated(calloc(count ? count : 1, size));
}

void *kp_xrealloc(void *array, size_t count, size_t size) {
  return kp_allocated(reallocarray(array, count ? count : 1, size));
}

void *kp_xgrow(void *array, size_t count, size_t size) {
  bool is_full = (count & (count - 1)) == 0; /* The capacity is a power of two. */
  return is_full ? kp_xrealloc(array, 2 * count, size) : array;
}

char *kp_xstrdup(const char *text) { return kp_allocated(strdup(text)); }

char *kp_xstrndup(const char *text, size_t length) { return kp_allocated(strndup(text, length)); }

char *kp_xasprintf(const char *format, ...) {
  char *text = NULL;
  va_list args;
  va_start(args, format);
  int length = vasprintf(&text, format, args);
  va_end(args);
  kp_check_memory(length >= 0);
  return text;
}
