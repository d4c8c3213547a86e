#include "kpreport/render/text/hang.h"

#include "analysis/status.h"
#include "kpreport/query/hang/hang.h"
#include "kpreport/render/text/cells.h"

enum { MOST_GROUPS = 12, LIST_WIDTH = 40 };

static void show_groups(const kp_text_view *view, const kp_hang *hang) {
  size_t hidden = 0;
  for (size_t i = 0; i < hang->group_count; i++) {
    const kp_hang_group *group = &hang->groups[i];
    if (i >= MOST_GROUPS && !group->has_culprit) {
      hidden += group->count;
      continue;
    }
    kp_line line = {""};
    kp_line_add(&line, "rank%s %s: ", group->count == 1 ? "" : "s",
                kp_rank_list(group->ranks, group->count, LIST_WIDTH).text);
    if (group->time_ns > 0) {
      kp_line_add(&line, "stalled for %s ", kp_duration(group->time_ns).text);
    }
    kp_screen_say(&view->screen, group->has_culprit ? KP_RED : KP_PLAIN, "  %s%s", line.text,
                  group->place);
  }
  if (hidden > 0) {
    kp_screen_say(&view->screen, KP_DIM, "  %zu more ranks are in other places.", hidden);
  }
}

static void show_process(const kp_text_view *view, uint32_t rank) {
  uint32_t row = kp_rank_row(view->profile, rank);
  if (row != KP_NONE && kp_get(view->profile, KP_RANK_PID, row)) {
    kp_screen_say(&view->screen, KP_DIM, "For a debugger: rank %u is pid %s on %.64s.", rank,
                  kp_fixed((double)kp_get(view->profile, KP_RANK_PID, row), 0).text,
                  kp_row_label(view->profile, KP_TABLE_RANKS, row));
  }
}

void kp_print_hang(const kp_text_view *view) {
  kp_hang hang = kp_hang_of(view->profile, view->sites);
  if (hang.group_count > 0) {
    kp_screen_heading(&view->screen, "No progress");
    show_groups(view, &hang);
    kp_screen_say(&view->screen, hang.culprit == KP_NONE ? KP_YELLOW : KP_RED, "%s",
                  hang.explanation.text);
  }
  if (hang.culprit != KP_NONE) {
    show_process(view, hang.culprit);
  }
  kp_hang_free(&hang);
}
