#include "kpreport/query/views/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"
#include "formats/model/columns.h"
#include "formats/model/cost.h"
#include "formats/model/tuning.h"
#include "kpreport/base/memory.h"

bool kp_was_tuned(const kp_profile *profile) {
  return kp_table_find(&profile->schema, kp_tuning_table.name) != KP_NO_TABLE;
}

static double mean_if_known(uint64_t sum, uint64_t count) {
  return sum && count ? (double)sum / (double)count : NAN;
}

static kp_tuning_choice choice_at(const kp_profile *profile, kp_table table,
                                  const kp_metric *columns, uint32_t row) {
  uint64_t cells[KP_TUNING_COLUMNS];
  for (int column = 0; column < KP_TUNING_COLUMNS; column++) {
    cells[column] = kp_get(profile, columns[column], row);
  }
  kp_key key = kp_row_key(profile, table, row);
  uint64_t ranks = cells[KP_TUNING_CHOSEN];
  return (kp_tuning_choice){.subject = kp_text(profile, key.label),
                            .values = kp_text(profile, key.tag),
                            .node = key.node,
                            .trials = cells[KP_TUNING_TRIALS],
                            .trial_ns = (double)cells[KP_TUNING_TRIAL_TIME],
                            .fastest_ns = mean_if_known(cells[KP_TUNING_FASTEST], 1),
                            .chosen_ranks = ranks,
                            .from_file_ranks = cells[KP_TUNING_FROM_FILE],
                            .chosen_ns = mean_if_known(cells[KP_TUNING_CHOSEN_TIME], ranks),
                            .default_ns = mean_if_known(cells[KP_TUNING_DEFAULT_TIME], ranks),
                            .settled_calls =
                                ranks ? (double)cells[KP_TUNING_SETTLED_CALLS] / (double)ranks : 0};
}

static int compare_places(const kp_tuning_choice *a, const kp_tuning_choice *b,
                          const kp_profile *profile) {
  int order = strcmp(a->subject, b->subject);
  return order || a->node == b->node ? order : kp_compare_paths(profile, a->node, b->node);
}

static int compare_choices(const void *left, const void *right, void *profile) {
  const kp_tuning_choice *a = left;
  const kp_tuning_choice *b = right;
  int order = compare_places(a, b, profile);
  if (order != 0) {
    return order;
  }
  if (a->chosen_ranks != b->chosen_ranks) {
    return a->chosen_ranks > b->chosen_ranks ? -1 : 1;
  }
  double a_ns = fmax(a->fastest_ns, 0);
  double b_ns = fmax(b->fastest_ns, 0);
  if (a_ns != b_ns) {
    return a_ns < b_ns ? -1 : 1;
  }
  return strcmp(a->values, b->values);
}

static int compare_subjects(const void *left, const void *right) {
  const kp_tuning_subject *a = left;
  const kp_tuning_subject *b = right;
  if (a->saved_ns != b->saved_ns) {
    return a->saved_ns > b->saved_ns ? -1 : 1;
  }
  return (a->choices > b->choices) - (a->choices < b->choices);
}

static void sum_choices(kp_tuning_subject *subject, double ranks) {
  double default_ns = 0;
  double timed_ranks = 0;
  for (size_t i = 0; i < subject->choice_count; i++) {
    const kp_tuning_choice *choice = &subject->choices[i];
    subject->trials += (double)choice->trials / ranks;
    subject->trial_ns += choice->trial_ns / ranks;
    double gain_ns = choice->default_ns - choice->chosen_ns;
    if (!isnan(gain_ns) && choice->from_file_ranks == 0) {
      double chosen_ranks = (double)choice->chosen_ranks;
      subject->saved_ns += gain_ns * choice->settled_calls * chosen_ranks / ranks;
      default_ns += choice->default_ns * chosen_ranks;
      timed_ranks += chosen_ranks;
    }
  }
  if (timed_ranks > 0) {
    subject->search_cost_ns = subject->trial_ns - subject->trials * default_ns / timed_ranks;
  }
}

kp_tuning kp_tuning_of(const kp_profile *profile) {
  kp_metric columns[KP_TUNING_COLUMNS];
  kp_table table = kp_find_columns(&profile->schema, &kp_tuning_table, kp_tuning_columns,
                                   KP_TUNING_COLUMNS, columns);
  uint32_t count = kp_row_count(profile, table);
  kp_tuning tuning = {.subjects = kp_xcalloc(count, sizeof *tuning.subjects),
                      .choices = kp_xcalloc(count, sizeof *tuning.choices)};
  for (uint32_t row = 0; row < count; row++) {
    tuning.choices[row] = choice_at(profile, table, columns, row);
  }
  qsort_r(tuning.choices, count, sizeof *tuning.choices, compare_choices, (void *)profile);
  for (uint32_t i = 0; i < count; i++) {
    const kp_tuning_choice *choice = &tuning.choices[i];
    if (i == 0 || compare_places(choice - 1, choice, profile) != 0) {
      tuning.subjects[tuning.count++].choices = choice;
    }
    tuning.subjects[tuning.count - 1].choice_count++;
  }
  for (size_t i = 0; i < tuning.count; i++) {
    sum_choices(&tuning.subjects[i], fmax(profile->head.ranks, 1));
  }
  qsort(tuning.subjects, tuning.count, sizeof *tuning.subjects, compare_subjects);
  return tuning;
}

void kp_tuning_free(kp_tuning *tuning) {
  free(tuning->subjects);
  free(tuning->choices);
}
