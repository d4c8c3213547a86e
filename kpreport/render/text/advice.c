/* What to fix, most costly first. */
#include <string.h>

#include "analysis/line.h"
#include "formats/model/label.h"
#include "kpreport/query/views/advice.h"
#include "kpreport/render/text/reports.h"

enum { INDENT = 11, NAME_WIDTH = 100 };

static void print_place(const kp_text_view *view, uint32_t node, const char *backtrace) {
  if (node != KP_ROOT) {
    kp_screen_item(&view->screen, "   path", INDENT, KP_PLAIN,
                   kp_label_path(view->profile, node, KP_LABEL_MAX_WIDTH).text);
  }
  kp_site site;
  if (kp_sites_resolve(view->sites, backtrace, &site)) {
    kp_line line = {""};
    if (site.file) {
      kp_line_add(&line, "%s:%u in ", kp_label_tail(site.file, KP_LABEL_MAX_WIDTH).text, site.line);
    }
    kp_line_add(&line, "%s",
                (view->screen.full_names ? kp_label_short(site.function, NAME_WIDTH)
                                         : kp_function_shown(site.function, NAME_WIDTH))
                    .text);
    kp_screen_item(&view->screen, "   source", INDENT, KP_CYAN, line.text);
  }
}

static void print_finding(const kp_text_view *view, size_t number, const kp_finding *finding) {
  if (finding->cost_ns > 0) {
    kp_screen_heading(&view->screen, "%zu. %s: fixing it %s %s, %s of the run", number,
                      finding->code, finding->may_save_more ? "may save more than" : "saves up to",
                      kp_duration(finding->cost_ns).text,
                      kp_percent(100 * finding->cost_ns / view->wall_ns).text);
  } else {
    kp_screen_heading(&view->screen, "%zu. %s", number, finding->code);
  }
  kp_screen_say(&view->screen, KP_PLAIN, "   %s", finding->evidence);
  print_place(view, finding->node, finding->site);
  kp_screen_item(&view->screen, "   remedy", INDENT, KP_GREEN, finding->remedy);
}

void kp_print_advice(kp_text_view *view) {
  const kp_screen *screen = &view->screen;
  kp_advice advice = kp_advice_of(view->profile, view->sites);
  kp_view_begin(view);
  for (size_t i = 0; i < advice.findings.caveat_count; i++) {
    kp_screen_say(screen, KP_YELLOW, "%s", advice.findings.caveats[i]);
  }
  for (size_t i = 0; i < advice.findings.count; i++) {
    print_finding(view, i + 1, &advice.findings.items[i]);
  }
  if (advice.findings.unexplained) {
    kp_screen_heading(screen, "Unexplained");
    kp_screen_say(screen, KP_PLAIN, "   %s", advice.findings.unexplained);
  } else if (advice.findings.count == 0) {
    kp_screen_heading(screen, "No findings.");
  }
  if (advice.nsight) {
    kp_screen_heading(screen, "The costliest GPU kernel");
    print_place(view, advice.gpu_kernel,
                kp_get_text(view->profile, KP_NODE_SITE, advice.gpu_kernel));
    kp_screen_say(screen, KP_PLAIN, "   To look inside it with Nsight Compute:");
    /* On one line however long, so that it can be pasted. */
    fputs("     ", screen->out);
    kp_screen_write(screen, KP_PLAIN, advice.nsight, strlen(advice.nsight));
    fputc('\n', screen->out);
  }
  kp_advice_free(&advice);
}
