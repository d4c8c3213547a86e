#include "kpreport/render/text/tuning.h"

#include <math.h>
#include <string.h>

#include "formats/model/label.h"
#include "formats/model/tuning.h"
#include "kpreport/query/views/tuning.h"
#include "kpreport/render/text/cells.h"

enum { INDENT = 10 };

static void print_chosen(const kp_text_view *view, const kp_tuning_choice *choice) {
  kp_line line = {""};
  kp_line_add(&line, "%s: %s a call", kp_label_short(choice->values, KP_LABEL_MAX_WIDTH).text,
              kp_duration(choice->chosen_ns).text);
  if (strcmp(choice->values, KP_DEFAULT_CHOICE) == 0) {
    kp_line_add(&line, ", and nothing was clearly faster");
  } else if (isnan(choice->default_ns)) {
    kp_line_add(&line, "; Kokkos's default cannot be timed in a context");
  } else {
    kp_line_add(&line, " against the default's %s, %s times as fast",
                kp_duration(choice->default_ns).text,
                kp_fixed(choice->default_ns / choice->chosen_ns, 2).text);
  }
  if (view->ranks > 1) {
    kp_line_add(&line, ", on %s of %u ranks", kp_count((double)choice->chosen_ranks).text,
                view->ranks);
  }
  if (choice->from_file_ranks > 0) {
    kp_line_add(&line, " (from the file, as an earlier run timed it)");
  }
  kp_screen_item(&view->screen, "  chosen", INDENT, KP_GREEN, line.text);
}

static void print_trials(const kp_text_view *view, const kp_tuning_subject *subject) {
  enum { FASTEST, MEAN, TRIALS, VALUES };
  static const kp_grid_column columns[] = {[FASTEST] = {"   fastest", KP_GRID_FIGURE, 0},
                                           [MEAN] = {"mean", KP_GRID_FIGURE, 1},
                                           [TRIALS] = {"trials", KP_GRID_FIGURE, 0},
                                           [VALUES] = {"values", KP_GRID_LABEL, 0},
                                           {0}};
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  size_t left_out = 0;
  for (size_t i = 0; i < subject->choice_count; i++) {
    const kp_tuning_choice *choice = &subject->choices[i];
    if (choice->trials == 0) {
      continue;
    }
    if (i >= view->options.top && strcmp(choice->values, KP_DEFAULT_CHOICE) != 0) {
      left_out++;
      continue;
    }
    kp_grid_row(&grid);
    kp_cell(&grid, FASTEST, kp_duration(choice->fastest_ns));
    kp_cell(&grid, MEAN, kp_duration(choice->trial_ns / (double)choice->trials));
    kp_cell(&grid, TRIALS, kp_count((double)choice->trials));
    kp_grid_set(&grid, VALUES, choice->chosen_ranks ? KP_BOLD : KP_PLAIN, choice->values);
  }
  kp_grid_print(&grid);
  if (left_out > 0) {
    kp_screen_say(&view->screen, KP_DIM, "   %zu more; --top 0 shows all", left_out);
  }
}

static void print_subject(const kp_text_view *view, const kp_tuning_subject *subject) {
  const kp_screen *screen = &view->screen;
  const kp_tuning_choice *first = subject->choices;
  kp_screen_heading(screen, "%s", kp_label_shown(first->subject, KP_LABEL_MAX_WIDTH).text);
  if (first->node != KP_ROOT) {
    kp_screen_item(screen, "  path", INDENT, KP_PLAIN,
                   kp_label_path(view->profile, first->node, KP_LABEL_MAX_WIDTH).text);
  }
  for (size_t i = 0; i < subject->choice_count && i < view->options.top; i++) {
    if (first[i].chosen_ranks > 0) {
      print_chosen(view, &first[i]);
    }
  }
  if (first->chosen_ranks == 0) {
    kp_screen_item(screen, "  chosen", INDENT, KP_YELLOW,
                   "nothing yet: the search needs more calls");
  }
  if (subject->saved_ns > 0) {
    kp_line line = {""};
    kp_line_add(&line, "an estimated %s outside the search", kp_duration(subject->saved_ns).text);
    kp_screen_item(screen, "  saved", INDENT, KP_PLAIN, line.text);
  }
  if (subject->search_cost_ns > 0) {
    kp_line line = {""};
    kp_line_add(&line, "an estimated %s in the search", kp_duration(subject->search_cost_ns).text);
    kp_screen_item(screen, "  lost", INDENT, KP_PLAIN, line.text);
  }
  if (subject->trials > 0) {
    kp_line line = {""};
    kp_line_add(&line, "%zu choice%s in %s call%s, which took %s%s", subject->choice_count,
                subject->choice_count == 1 ? "" : "s", kp_count(subject->trials).text,
                subject->trials == 1 ? "" : "s", kp_duration(subject->trial_ns).text,
                view->ranks > 1 ? " (means over the ranks)" : "");
    kp_screen_item(screen, "  tried", INDENT, KP_PLAIN, line.text);
    print_trials(view, subject);
  }
}

void kp_print_tuning(kp_text_view *view) {
  kp_tuning tuning = kp_tuning_of(view->profile);
  kp_view_begin(view);
  bool has_positions = false;
  for (size_t i = 0; i < tuning.count; i++) {
    print_subject(view, &tuning.subjects[i]);
    for (size_t j = 0; j < tuning.subjects[i].choice_count; j++) {
      const char *values = tuning.subjects[i].choices[j].values;
      has_positions |= strstr(values, "team_size=0.") || strstr(values, "tile_size_0=0.");
    }
  }
  if (tuning.count == 0) {
    kp_screen_heading(&view->screen, "Nothing was tuned.");
  }
  if (has_positions) {
    fputc('\n', view->screen.out);
    kp_screen_say(&view->screen, KP_DIM,
                  "Kokkos offers sizes only as positions from 0 to 1 in a list of powers of two: "
                  "team sizes from the largest down, and tiles and vector lengths from 1 up.");
  }
  kp_view_end(view);
  kp_tuning_free(&tuning);
}
