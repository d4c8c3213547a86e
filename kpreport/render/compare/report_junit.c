/* A test case for each figure that was judged. GitLab keeps only the first of a name. */
#include <string.h>

#include "formats/base/utf8.h"
#include "kpreport/render/compare/report.h"
#include "kpreport/render/compare/unique_names.h"

/* XML 1.0 has no way to write control characters, U+FFFE or U+FFFF. */
static void put_text(FILE *out, const char *text) {
  for (size_t left = strlen(text), size = 0; left > 0; text += size, left -= size) {
    uint32_t code = 0;
    size = kp_utf8_decode(text, left, &code);
    if (size == 0 || kp_utf8_is_control(code) || (code | 1) == 0xffff) {
      fprintf(out, "\\x%02x", (unsigned char)*text);
      size = 1;
    } else if (size == 1 && strchr("<>&\"'", *text)) {
      fprintf(out, "&#%u;", code);
    } else {
      fwrite(text, 1, size, out);
    }
  }
}

static void put_case(FILE *out, const kp_comparison *comparison, const kp_change *change,
                     const char *name) {
  kp_line line = kp_change_line(comparison, change);
  fprintf(out, "    <testcase classname=\"kpmpi.%s\" name=\"", change->info->name);
  put_text(out, name);
  if (change->info->unit == KP_UNIT_NS && change->levels.new >= 0) {
    fprintf(out, "\" time=\"%s", kp_fixed(change->levels.new / 1e9, 6).text);
  }
  fputs("\">", out);
  if (change->status == KP_REGRESSED) {
    fputs("<failure type=\"regression\" message=\"", out);
    put_text(out, line.text);
    fputs("\">", out);
    put_text(out, line.text);
    for (size_t i = 0; i < comparison->index.note_count && change == comparison->changes; i++) {
      fputc('\n', out);
      put_text(out, comparison->index.notes[i]);
    }
    fputs("</failure>", out);
  } else {
    fputs(change->status == KP_NOISY ? "<skipped message=\"unsettled: " : "<system-out>", out);
    put_text(out, line.text);
    fputs(change->status == KP_NOISY ? "\"/>" : "</system-out>", out);
  }
  fputs("</testcase>\n", out);
}

void kp_comparison_junit(const kp_screen *screen, const kp_comparison *comparison) {
  FILE *out = screen->out;
  const size_t *counts = comparison->status_counts;
  size_t cases = comparison->change_count - counts[KP_ADDED] - counts[KP_REMOVED];
  fprintf(out,
          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<testsuites name=\"kpmpi\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n"
          "  <testsuite name=\"kpreport compare\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
          "skipped=\"%zu\">\n",
          cases, counts[KP_REGRESSED], cases, counts[KP_REGRESSED], counts[KP_NOISY]);
  kp_unique_names names = {0};

  for (size_t i = 0; i < comparison->change_count; i++) {
    const kp_change *change = &comparison->changes[i];
    if (change->status == KP_ADDED || change->status == KP_REMOVED) {
      continue;
    }
    char suffix[80];
    snprintf(suffix, sizeof suffix, ": %s", change->info->title);
    put_case(out, comparison, change,
             kp_name_node(&names, comparison->index.paths, change->node, suffix));
  }
  kp_strings_free(&names.given);
  fprintf(out, "    <system-out>%s\n", kp_verdict_line(comparison).text);
  put_text(out, kp_setting_line(comparison).text);
  for (size_t i = 0; i < comparison->index.note_count; i++) {
    fputc('\n', out);
    put_text(out, comparison->index.notes[i]);
  }
  fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
}
