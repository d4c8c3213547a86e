#include "kpreport/render/compare/report.h"

static void print_changes(const kp_screen *screen, const kp_comparison *comparison,
                          kp_status status) {
  enum { PATH, METRIC, BASE, NEW, CHANGE, REMARK };
  static const kp_grid_column columns[] = {[PATH] = {"path", KP_GRID_PATH, 0},
                                           [METRIC] = {"metric", KP_GRID_WORD, 0},
                                           [BASE] = {"base", KP_GRID_FIGURE, 1},
                                           [NEW] = {"new", KP_GRID_FIGURE, 0},
                                           [CHANGE] = {"change", KP_GRID_FIGURE, 0},
                                           [REMARK] = {"remark", KP_GRID_WORD, 0},
                                           {0}};
  static const kp_style styles[KP_STATUS_COUNT] = {KP_RED, KP_YELLOW, KP_PLAIN, KP_GREEN};
  const kp_change *changes = kp_changes_with(comparison, status);
  size_t shown = kp_shown_count(comparison, status);
  kp_grid grid = {.screen = screen, .columns = columns};
  kp_screen_heading(screen, "%s", kp_status_heading(status));
  for (const kp_change *change = changes; change < changes + shown; change++) {

    kp_line detail = kp_change_detail(comparison, change);
    kp_grid_row(&grid);
    kp_set_place(&grid, PATH, &comparison->index, change->node);
    kp_grid_set(&grid, METRIC, KP_PLAIN, change->info->title);
    kp_grid_set(&grid, BASE, KP_PLAIN, kp_measure_figure(change->info, change->levels.base).text);
    kp_grid_set(&grid, NEW, KP_PLAIN, kp_measure_figure(change->info, change->levels.new).text);
    if (status < KP_ADDED) {
      kp_grid_set(&grid, CHANGE, styles[status],
                  kp_change_figure(change->levels.base, change->levels.new).text);
    }
    if (detail.text[0]) {
      kp_grid_set(&grid, REMARK, KP_PLAIN, detail.text);
    }
  }
  kp_grid_print(&grid);
  if (shown < comparison->status_counts[status]) {
    kp_screen_say(screen, KP_DIM, "and %zu more; --format json lists all",
                  comparison->status_counts[status] - shown);
  }
}

void kp_comparison_text(const kp_screen *screen, const kp_comparison *comparison) {
  kp_style if_passed = kp_comparison_is_settled(comparison) ? KP_GREEN : KP_YELLOW;
  kp_screen_say(screen, kp_comparison_failed(comparison) ? KP_RED : if_passed, "%s",
                kp_verdict_line(comparison).text);
  kp_screen_say(screen, KP_PLAIN, "%s", kp_setting_line(comparison).text);
  for (size_t i = 0; i < comparison->index.note_count; i++) {
    kp_screen_say(screen, KP_YELLOW, "%s", comparison->index.notes[i]);
  }
  for (kp_status status = 0; status < KP_UNCHANGED; status++) {
    if (comparison->status_counts[status] > 0) {
      print_changes(screen, comparison, status);
    }
  }
}
