#include "kpreport/render/html/history_page.h"

#include "kpreport/render/html/page.h"

bool kp_html_history(FILE *out, const char *json, size_t length) {
  kp_page_begin(out, KP_PAGE_HISTORY);
  /* JSON has "<" only in strings, where the escape means the same and cannot end the script. */
  for (size_t at = 0; at < length; at++) {
    if (json[at] == '<') {
      fputs("\\u003c", out);
    } else {
      putc_unlocked(json[at], out);
    }
  }
  kp_page_end(out, KP_PAGE_HISTORY);
  return !ferror(out);
}
