/* LOG: prints each event to stderr as it happens, so that after a crash the last line names the
 * kernel at fault. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/record/module.h"

enum { LONGEST_LABEL = 600, DEEPEST_INDENT = 32 };

extern const kp_module kp_module_log;

static int shown_length(const kp_label *label) {
  return (int)kp_utf8_cut(label->text, label->length, LONGEST_LABEL);
}

static void print_event(const kp_event *event, void **state) {
  static const char *const verbs[] = {"begin", "end", "at", "allocate", "free", "start", "stop"};
  (void)state;
  int saved = errno;
  const kp_label *label = event->node->label;
  const char *what = kp_kind_name(event->node->kind);
  int depth = event->node->depth;
  if (event->group) {
    label = event->group->label;
    what = "View";
  } else if (event->section) {
    label = event->section;
    what = "section";
  } else {
    depth--;
  }
  char thread[32] = "";
  char details[160] = "";
  if (event->thread) {
    snprintf(thread, sizeof thread, " thread %u", event->thread);
  }
  if (event->group) {
    snprintf(details, sizeof details, ", %" PRIu64 " bytes in %s at %p", event->bytes,
             event->group->space_name->text, event->pointer);
  } else if (event->bytes) {
    snprintf(details, sizeof details, ", %" PRIu64 " bytes", event->bytes);
  }
  kp_say("rank %u%s: %*s%s %s \"%.*s\"%s", kp_self()->rank, thread,
         2 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "", verbs[event->type], what,
         shown_length(label), label->text, details);
  errno = saved;
}

static void start(void) {
  if (kp_options.log) {
    kp_module_watch(&kp_module_log, true);
  }
}

const kp_module kp_module_log = {.start = start, .event = print_event};
