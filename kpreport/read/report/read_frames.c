/* The report's "frames". Each becomes a row of the modules: see "Sites" in docs/kpt-format.md. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/read/report/reading.h"

static int first_line_length(const char *text) { return (int)strcspn(text, "\n"); }

static const char *code_flag(const cJSON *function) {
  const char *code = kp_member_text(function, "code");
  if (strcmp(code, "runtime") == 0) {
    return "r";
  }
  return strcmp(code, "package") == 0 ? "p" : "";
}

bool kp_read_frame(const cJSON *item, void *context) {
  kp_reading *in = context;
  const char *nameless = cJSON_IsFalse(kp_member(item, "named")) ? "n" : "";
  const cJSON *functions = kp_member(item, "functions");
  const cJSON *function = NULL;
  char *text = kp_xstrdup("");
  cJSON_ArrayForEach(function, functions) {
    long double line = 0;
    if (!kp_member_figure(function, "line", 0, &line, in->error)) {
      free(text);
      return false;
    }
    const char *name = kp_member_text(function, "function");
    const char *file = kp_member_text(function, "file");
    char *longer = kp_xasprintf("%s=%u %s%s\n%.*s\n%.*s\n", text, (uint32_t)kp_whole(line),
                                code_flag(function), nameless, first_line_length(name), name,
                                first_line_length(file), file);
    free(text);
    text = longer;
    if (strlen(text) > KP_MAX_LABEL) {
      break;
    }
  }
  kp_key key = {KP_ROOT, kp_intern_text(in->profile, kp_member_text(item, "binary")),
                kp_intern_text(in->profile, kp_member_text(item, "address"))};
  uint32_t row = kp_read_row(in, KP_TABLE_MODULES, key);
  kp_put_text(in->profile, KP_MODULE_BUILD_ID, row, text);
  free(text);
  return row != KP_NONE;
}
