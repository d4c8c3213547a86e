#include "libkpmpi/modules/debugging/views.h"

#include <stdarg.h>
#include <stdio.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/record/facts.h"

static kp_view *views;
static uint32_t count;

uint32_t kp_view_count(void) { return count; }

kp_view *kp_view_at(uint32_t place) { return &views[place]; }

kp_view *kp_views_add(kp_view view) {
  if (!views) {
    views = kp_pages_take(KP_MAX_DEBUGGED_VIEWS * sizeof *views);
  }
  if (!views || count == KP_MAX_DEBUGGED_VIEWS) {
    return NULL;
  }
  views[count] = view;
  return &views[count++];
}

void kp_view_forget_leftovers(kp_view *view) {
  kp_pages_give(view->leftovers, view->leftovers_size);
  view->leftovers = NULL;
}

void kp_views_remove(uintptr_t block) {
  for (uint32_t place = count; place-- > 0;) {
    if (views[place].block == block) {
      kp_view_forget_leftovers(&views[place]);
      count--;
      memmove(&views[place], &views[place + 1], (count - place) * sizeof *views);
      return;
    }
  }
}

void kp_views_warn_once(bool *warned, const char *code, const char *format, ...) {
  if (*warned) {
    return;
  }
  *warned = true;
  char message[1536];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  kp_fact_warning(NULL, code, message);
  kp_say_once("%s", message);
}
