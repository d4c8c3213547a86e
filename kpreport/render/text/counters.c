/* The counts of perf_event events for the whole run and for each label. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/roofline/counters.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/roofline.h"

enum { TIME, SHARE, FIRST_EVENT };

typedef struct {
  kp_text_view *view;
  kp_counters counters;
  double *counted_shares[KP_MAX_COUNTERS];
  bool per_second;
  bool saw_estimate;
  kp_grid grid;
} table;

static size_t kind_column(const table *out) {
  return FIRST_EVENT + out->counters.event_count + out->counters.ratio_count;
}

static void set_figure(table *out, size_t column, kp_figure figure, double counted_share) {
  bool is_estimate = counted_share < 1;
  out->saw_estimate |= is_estimate;
  kp_grid_format(&out->grid, column, KP_PLAIN, "%s%s", is_estimate ? "~" : "", figure.text);
}

/* `row` is one of the table of labels, or one past the last for the whole run. */
static void add_row(table *out, uint32_t row) {
  const kp_profile *profile = out->view->profile;
  const kp_counters *counters = &out->counters;
  bool is_run = row == kp_row_count(profile, KP_TABLE_LABELS);
  double time_ns =
      is_run ? kp_get_sum(profile, KP_NODE_TIME, KP_ROOT) : kp_get_sum(profile, KP_LABEL_TIME, row);
  double counts[KP_MAX_COUNTERS];
  kp_grid_row(&out->grid);
  kp_cell_time(out->view, &out->grid, TIME, time_ns);
  for (uint32_t i = 0; i < counters->event_count; i++) {
    const kp_counted_event *event = &counters->events[i];
    double share = out->counted_shares[i][row];
    counts[i] = is_run ? kp_get_sum(profile, event->of_node, KP_ROOT)
                       : kp_get_sum(profile, event->of_label, row);
    if (share == 0 && counts[i] == 0) {
      counts[i] = NAN;
    }
    double shown = counts[i] / (out->per_second ? time_ns / 1e9 : out->view->ranks);
    set_figure(out, FIRST_EVENT + i, event->is_time ? kp_duration(shown) : kp_count(shown), share);
  }
  for (uint32_t i = 0; i < counters->ratio_count; i++) {
    const uint32_t *of = counters->ratios[i].events;
    double ratio = counts[of[1]] > 0 ? counts[of[0]] / counts[of[1]] : NAN;
    set_figure(out, FIRST_EVENT + counters->event_count + i,
               counters->ratios[i].is_share ? kp_percent(100 * ratio) : kp_fixed(ratio, 2),
               fmin(out->counted_shares[of[0]][row], out->counted_shares[of[1]][row]));
  }
  if (is_run) {
    kp_grid_set(&out->grid, kind_column(out) + 1, KP_BOLD, "the whole run");
  } else {
    kp_grid_set(&out->grid, kind_column(out), KP_DIM,
                kp_kind_name(kp_row_key(profile, KP_TABLE_LABELS, row).tag));
    kp_cell_label(&out->grid, kind_column(out) + 1, KP_PLAIN,
                  kp_row_label(profile, KP_TABLE_LABELS, row));
  }
}

void kp_print_counters(kp_text_view *view, bool per_second) {
  const kp_profile *profile = view->profile;
  kp_grid_column columns[KP_GRID_MAX_COLUMNS] = {{"time", KP_GRID_FIGURE, 0},
                                                 {"%", KP_GRID_FIGURE, 0}};
  table out = {view, kp_counters_of(profile), .per_second = per_second,
               .grid = {.screen = &view->screen, .columns = columns}};
  kp_grid_column *column = &columns[FIRST_EVENT];
  for (uint32_t i = 0; i < out.counters.event_count; i++) {
    *column++ = (kp_grid_column){out.counters.events[i].name, KP_GRID_FIGURE, 1 + (int)i};
    out.counted_shares[i] = kp_counted_shares(profile, &out.counters.events[i]);
  }
  for (uint32_t i = 0; i < out.counters.ratio_count; i++) {
    *column++ = (kp_grid_column){out.counters.ratios[i].title, KP_GRID_FIGURE, 1};
  }
  *column++ = (kp_grid_column){"kind", KP_GRID_WORD, 0};
  *column = (kp_grid_column){"name", KP_GRID_LABEL, KP_GRID_KEY};

  kp_view_begin(view);
  add_row(&out, kp_row_count(profile, KP_TABLE_LABELS));
  kp_sorted_rows labels = kp_rows_by_mean(profile, KP_LABEL_TIME);
  kp_check_memory(labels.rows);
  double floor_ns = kp_floor_ns(profile, view->options.limits.threshold_pct);
  uint32_t hidden = 0;
  for (uint32_t i = 0; i < labels.count; i++) {
    if (kp_get_max(profile, KP_LABEL_TIME, labels.rows[i]) < floor_ns) {
      hidden++;
    } else {
      add_row(&out, labels.rows[i]);
    }
  }
  kp_print_table(&out.grid, per_second ? "Events a second" : "Events, as means over the ranks");
  if (hidden > 0) {
    kp_screen_say(&view->screen, KP_DIM, "Hidden: %s more under %s of wall time; see --threshold.",
                  kp_count(hidden).text, kp_view_threshold(view).text);
  }
  if (out.saw_estimate) {
    kp_screen_say(&view->screen, KP_DIM,
                  "~ An estimate: the events took turns on the processor's counters, and this one "
                  "is scaled up from its turns. Count fewer events for exact figures.");
  }
  for (uint32_t i = 0; i < out.counters.event_count; i++) {
    free(out.counted_shares[i]);
  }
  free(labels.rows);
  kp_view_end(view);
}
