/* For a comment on a pull request, which GitHub limits to 65,536 characters. */
#include <string.h>

#include "formats/base/utf8.h"
#include "kpreport/render/compare/report.h"

enum { PATH_WIDTH = 100, COUNTERPART_WIDTH = 40, MOST_NOTES = 12, NOTE_BYTES = 400 };

/* A character reference is text to every dialect, in a table or not. */
static void put_escaped(FILE *out, const char *text) {
  for (; *text; text++) {
    if (strchr("\\`*_[]<>|&~$@#!", *text)) {
      fprintf(out, "&#%d;", *text);
    } else {
      fputc(*text, out);
    }
  }
}

/* As code, so that a label can neither link nor mention anyone. */
static void put_place(FILE *out, const kp_comparison *comparison, uint32_t node, size_t width) {
  kp_shown_label place = kp_place(&comparison->index, node, width);
  if (node == KP_ROOT) {
    fputs(place.text, out);
  } else if (place.text[0] && !strpbrk(place.text, "`|<")) {
    fprintf(out, "`%s`", place.text);
  } else {
    fputs("<code>", out);
    put_escaped(out, place.text);
    fputs("</code>", out);
  }
}

static void put_table(FILE *out, const kp_comparison *comparison, kp_status status) {
  const kp_change *changes = kp_changes_with(comparison, status);
  size_t shown = kp_shown_count(comparison, status);
  fputs("| Path | Metric | Base | New | Change | Remark |\n|---|---|--:|--:|--:|---|\n", out);
  for (const kp_change *change = changes; change < changes + shown; change++) {
    kp_line remark = kp_change_remark(change);
    fputs("| ", out);
    put_place(out, comparison, change->node, PATH_WIDTH);
    fprintf(out, " | %s | %s | %s | %s | %s", change->info->title,
            kp_measure_figure(change->info, change->levels.base).text,
            kp_measure_figure(change->info, change->levels.new).text,
            kp_change_figure(change->levels.base, change->levels.new).text, remark.text);
    if (change->counterpart != KP_NONE) {
      fprintf(out, "%s%s ", remark.text[0] ? ", " : "", kp_counterpart_lead(change));
      put_place(out, comparison, change->counterpart, COUNTERPART_WIDTH);
    }
    fputs(" |\n", out);
  }
  if (shown < comparison->status_counts[status]) {
    fprintf(out, "\nAnd %zu more.\n", comparison->status_counts[status] - shown);
  }
}

void kp_comparison_markdown(const kp_screen *screen, const kp_comparison *comparison) {
  FILE *out = screen->out;
  const char *if_passed = kp_comparison_is_settled(comparison) ? "\u2705" : "\u2754";
  fprintf(out, "### %s %s\n\n%s\n", kp_comparison_failed(comparison) ? "\u274c" : if_passed,
          kp_verdict_line(comparison).text, kp_setting_line(comparison).text);
  for (size_t i = 0; i < comparison->index.note_count && i < MOST_NOTES; i++) {
    char note[NOTE_BYTES];
    kp_utf8_escape(note, sizeof note, comparison->index.notes[i],
                   strlen(comparison->index.notes[i]), true);
    fputs(i == 0 ? "\n- " : "- ", out);
    put_escaped(out, note);
    fputc('\n', out);
  }
  if (comparison->index.note_count > MOST_NOTES) {
    fprintf(out, "- And %zu more notes.\n", comparison->index.note_count - MOST_NOTES);
  }
  if (kp_comparison_failed(comparison)) {
    fputc('\n', out);
    put_table(out, comparison, KP_REGRESSED);
  }
  for (kp_status status = KP_REGRESSED + 1; status < KP_UNCHANGED; status++) {
    if (comparison->status_counts[status] > 0) {
      fprintf(out, "\n<details><summary>%s (%zu)</summary>\n\n", kp_status_heading(status),
              comparison->status_counts[status]);
      put_table(out, comparison, status);
      fputs("\n</details>\n", out);
    }
  }
}
