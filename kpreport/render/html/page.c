#include "kpreport/render/html/page.h"

#include <string.h>

#include "kpreport/render/html/data.h"
#include "kpreport/render/html/over_time_data.h"
#include "kpreport/render/html/wait_data.h"
#include "kpreport/render/json/roofline.h"

static const unsigned char report[] = {
#include "report.html.inc"
};

static const unsigned char history[] = {
#include "history.html.inc"
};

static const unsigned char scaling[] = {
#include "scaling.html.inc"
};

/* Writes the page up to the place of its data, and returns the rest. */
static const char *write_beginning(FILE *out, const unsigned char *page) {
  static const char opening[] = "<script id=\"data\" type=\"application/json\">";
  const char *rest = strstr((const char *)page, opening) + strlen(opening);
  fwrite(page, 1, (size_t)(rest - (const char *)page), out);
  return rest;
}

void kp_html_report(FILE *out, const kp_page_content *page, const kp_over_time *over_time) {
  const char *rest = write_beginning(out, report);
  kp_json json = {.out = out, .line_depth = 1};
  kp_json_object(&json, NULL);
  kp_write_run_data(&json, page);
  kp_write_tree_data(&json, page);
  kp_write_over_time_data(&json, page, over_time);
  kp_write_wait_data(&json, page);
  kp_write_rank_data(&json, page);
  kp_write_memory_data(&json, page);
  kp_json_roofline(&json, "roofline", page->profile, &page->roofline);
  kp_json_end_object(&json);
  fputs(rest, out);
}

void kp_html_history(FILE *out, const kp_history *runs) {
  const char *rest = write_beginning(out, history);
  kp_history_json(out, runs);
  fputs(rest, out);
}

void kp_html_scaling(FILE *out, const kp_scaling *study) {
  const char *rest = write_beginning(out, scaling);
  kp_scaling_json(out, study);
  fputs(rest, out);
}
