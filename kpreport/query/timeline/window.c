#include "kpreport/query/timeline/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"

const kp_option kp_window_options[] = {
    {"from", "TIME",
     "Leave out the timeline before TIME, counted from the start of the first rank: seconds, or a "
     "number with s, ms, us or ns.",
     0},
    {"to", "TIME", "Leave out the timeline after TIME.", 0},
    {0}};

static bool parse_time(const kp_args *args, const char *name, uint64_t *time) {
  static const struct {
    const char *suffix;
    double nanoseconds;
  } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
  const char *text = kp_arg(args, name);
  if (!text) {
    return true;
  }
  char *suffix = NULL;
  double number = strtod(text, &suffix);
  for (size_t i = 0; suffix != text && number >= 0 && i < sizeof units / sizeof *units; i++) {
    if (strcmp(suffix, units[i].suffix) == 0) {
      *time = (uint64_t)fmin(round(number * units[i].nanoseconds), 1e19);
      return true;
    }
  }
  kp_complain("--%s takes a time such as 1.5, 1.5s or 200ms, not '%s'", name, text);
  return false;
}

bool kp_window_parse(const kp_args *args, kp_window *window) {
  *window = KP_ALL_TIME;
  if (!parse_time(args, "from", &window->from) || !parse_time(args, "to", &window->to)) {
    return false;
  }
  if (window->from >= window->to) {
    kp_complain("--to must be later than --from");
    return false;
  }
  return true;
}

bool kp_window_clip(kp_window window, uint64_t *start, uint64_t *end) {
  if (*start > window.to || *end < window.from) {
    return false;
  }
  *start = *start > window.from ? *start : window.from;
  *end = *end < window.to ? *end : window.to;
  return true;
}
