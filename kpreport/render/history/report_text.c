/* The history as a table of sparklines, with each figure's groups in adjacent rows. */
#include <math.h>

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "kpreport/query/compare/noise.h"
#include "kpreport/render/history/report.h"

enum { SPARK_WIDTH = 24, MOST_IN_CELL = 64 };

/* The median of a cell's runs; of an even sample of them, if they are many. */
static double cell_level(const double *values, size_t first, size_t end) {
  double kept[MOST_IN_CELL];
  size_t count = 0;
  for (size_t i = first; i < end; i += 1 + (end - first) / MOST_IN_CELL) {
    if (values[i] > 0) {
      kept[count++] = values[i];
    }
  }
  return kp_median(kept, count);
}

/* The scale spans at least a fifth of the level, so that a steady figure looks steady. */
static kp_line sparkline(const double *values, size_t count) {
  static const char *const bars[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                     "\u2585", "\u2586", "\u2587", "\u2588"};
  size_t width = count < SPARK_WIDTH ? count : SPARK_WIDTH;
  double levels[SPARK_WIDTH];
  double low = INFINITY;
  double high = 0;
  for (size_t i = 0; i < width; i++) {
    levels[i] = cell_level(values, i * count / width, (i + 1) * count / width);
    low = fmin(low, levels[i]);
    high = fmax(high, levels[i]);
  }
  kp_line line = {""};
  for (size_t i = 0; i < width; i++) {
    double share = (levels[i] - low) / fmax(high - low, low / 5);
    kp_line_add(&line, "%s", isnan(levels[i]) ? "." : bars[lround(share * 7)]);
  }
  return line;
}

static const char *group_name(const kp_group *group) {
  return group->name ? group->name : "(none)";
}

static kp_line remark_on(const kp_series *series, const kp_trend *trend) {
  double budget = series->limit.budget;
  kp_line line = {""};
  if (trend->steps.count > 0) {
    kp_line_add(&line, "%zu step%s", trend->steps.count, trend->steps.count == 1 ? "" : "s");
  }
  if (trend->drifts.count > 0) {
    kp_line_add(&line, "%sdrift", line.text[0] ? ", " : "");
  }
  if (trend->latest > budget) {
    kp_line_add(&line, "%sover budget", line.text[0] ? ", " : "");
  }
  return line;
}

static void print_trends(const kp_screen *screen, const kp_history *history) {
  enum { PATH, METRIC, GROUP, SPARK, FIRST, LATEST, TREND, REMARK };
  const kp_grid_column columns[] = {[PATH] = {"path", KP_GRID_PATH, 0},
                                    [METRIC] = {"metric", KP_GRID_WORD, 0},
                                    [GROUP] = {"group", KP_GRID_LABEL, 0},
                                    [SPARK] = {"oldest to newest", KP_GRID_WORD, 0},
                                    [FIRST] = {"first", KP_GRID_FIGURE, 2},
                                    [LATEST] = {"latest", KP_GRID_FIGURE, 0},
                                    [TREND] = {"trend", KP_GRID_FIGURE, 0},
                                    [REMARK] = {"remark", KP_GRID_WORD, 1},
                                    {0}};
  kp_grid grid = {.screen = screen, .columns = columns};
  for (size_t s = 0; s < history->series_count; s++) {
    const kp_series *series = &history->series[s];
    for (const kp_group *group = history->groups; group < history->groups + history->group_count;
         group++) {
      const kp_trend *trend = &group->trends[s];
      kp_line remark = remark_on(series, trend);
      kp_grid_row(&grid);
      if (group == history->groups) {
        kp_set_place(&grid, PATH, &history->index, series->node);
        kp_grid_set(&grid, METRIC, KP_PLAIN, series->info->title);
      }
      if (history->group_by) {
        kp_grid_set(&grid, GROUP, KP_PLAIN, group_name(group));
      }
      kp_grid_set(&grid, SPARK, KP_CYAN,
                  sparkline(series->values + group->first, group->count).text);
      kp_grid_set(&grid, FIRST, KP_PLAIN, kp_measure_figure(series->info, trend->first).text);
      kp_grid_set(&grid, LATEST, KP_PLAIN, kp_measure_figure(series->info, trend->latest).text);
      kp_style style = trend->latest > trend->first ? KP_RED : KP_GREEN;
      kp_grid_set(&grid, TREND, remark.text[0] ? style : KP_PLAIN,
                  kp_change_figure(trend->first, trend->latest).text);
      if (remark.text[0]) {
        kp_grid_set(&grid, REMARK, KP_PLAIN, remark.text);
      }
    }
  }
  fputc('\n', screen->out);
  kp_grid_print(&grid);
}

static void add_run(kp_line *line, const kp_history_run *run) {
  const char *commit = kp_history_commit(run);
  kp_line_add(
      line, "run %s",
      kp_label_tail(run->indexed.timing && *run->indexed.id ? run->indexed.id : run->indexed.source,
                    80)
          .text);
  if (commit) {
    kp_line_add(line, ", commit %s", kp_label_short(commit, 64).text);
  }
  if (run->indexed.started) {
    kp_line_add(line, ", %.10s", kp_iso_time(run->indexed.started).text);
  }
}

static void print_change(const kp_screen *screen, const kp_history *history,
                         const kp_series *series, kp_stretch change) {
  kp_screen_say(screen, change.end > change.start ? KP_RED : KP_GREEN, "  %s: %s %s -> %s (%s)",
                kp_place(&history->index, series->node, 100).text, series->info->title,
                kp_measure_figure(series->info, change.start).text,
                kp_measure_figure(series->info, change.end).text,
                kp_change_figure(change.start, change.end).text);
}

/* Under each run, what stepped there: the cheapest first, so that a cause comes before its
 * ancestors. */
static void print_steps(const kp_screen *screen, const kp_history *history, const kp_group *group) {
  for (size_t run = 0; run < group->count; run++) {
    bool named = false;
    for (size_t s = history->series_count; s-- > 0;) {
      kp_stretches steps = group->trends[s].steps;
      for (size_t i = 0; i < steps.count && steps.items[i].to <= run; i++) {
        if (steps.items[i].to == run && !named) {
          kp_line line = {""};
          add_run(&line, &history->runs[group->first + run]);
          kp_screen_heading(screen, "Change point%s%s at %s", history->group_by ? " of " : "",
                            history->group_by ? group_name(group) : "", line.text);
          named = true;
        }
        if (steps.items[i].to == run) {
          print_change(screen, history, &history->series[s], steps.items[i]);
        }
      }
    }
  }
}

static void print_drifts(const kp_screen *screen, const kp_history *history,
                         const kp_group *group) {
  bool named = false;
  for (size_t s = history->series_count; s-- > 0;) {
    for (size_t i = 0; i < group->trends[s].drifts.count; i++) {
      kp_stretch drift = group->trends[s].drifts.items[i];
      kp_line line = {""};
      if (!named) {
        kp_screen_heading(screen, "Slow drift%s%s", history->group_by ? " of " : "",
                          history->group_by ? group_name(group) : "");
        named = true;
      }
      add_run(&line, &history->runs[group->first + drift.from]);
      print_change(screen, history, &history->series[s], drift);
      kp_screen_say(screen, KP_DIM, "    over %zu runs from %s", drift.to - drift.from + 1,
                    line.text);
    }
  }
}

static void print_span(const kp_screen *screen, const kp_history *history, const kp_group *group) {
  uint64_t first = history->runs[group->first].indexed.started;
  uint64_t last = history->runs[group->first + group->count - 1].indexed.started;
  kp_line line = {""};
  if (history->group_by) {
    kp_line_add(&line, "%.100s %s: ", history->group_by,
                kp_label_short(group_name(group), 100).text);
  }
  kp_line_add(&line, "%zu run%s", group->count, group->count == 1 ? "" : "s");
  if (first) {
    kp_line_add(&line, " from %.10s to %.10s", kp_iso_time(first).text, kp_iso_time(last).text);
  } else {
    kp_line_add(&line, "; those that do not say when they started come first");
  }
  kp_screen_say(screen, KP_BOLD, "%s", line.text);
}

void kp_history_text(const kp_screen *screen, const kp_history *history) {
  for (size_t i = 0; i < history->group_count; i++) {
    print_span(screen, history, &history->groups[i]);
  }
  print_trends(screen, history);
  size_t changes = 0;
  for (const kp_group *group = history->groups; group < history->groups + history->group_count;
       group++) {
    print_steps(screen, history, group);
    print_drifts(screen, history, group);
    for (size_t s = 0; s < history->series_count; s++) {
      changes += group->trends[s].steps.count + group->trends[s].drifts.count;
    }
  }
  if (changes == 0) {
    fputc('\n', screen->out);
    kp_screen_say(screen, KP_PLAIN, "Nothing moved by over %g%% and beyond its noise.%s",
                  history->index.rules->threshold * 100,
                  history->run_count < KP_FEWEST_TO_FIT * history->group_count
                      ? " Times need four runs to tell."
                      : "");
  }
}
