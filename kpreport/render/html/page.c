#include "kpreport/render/html/page.h"

#include <string.h>

static const unsigned char report[] = {
#include "report.html.inc"
};

static const unsigned char history[] = {
#include "history.html.inc"
};

static const char *page_text(kp_page page) {
  return (const char *)(page == KP_PAGE_REPORT ? report : history);
}

static size_t data_offset(const char *text) {
  static const char opening[] = "<script id=\"data\" type=\"application/json\">";
  return (size_t)(strstr(text, opening) - text) + strlen(opening);
}

void kp_page_begin(FILE *out, kp_page page) {
  const char *text = page_text(page);
  fwrite(text, 1, data_offset(text), out);
}

void kp_page_end(FILE *out, kp_page page) {
  const char *text = page_text(page);
  fputs(text + data_offset(text), out);
}
