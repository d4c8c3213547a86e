/* Reads the runs, a few at a time, and keeps only their times and peaks. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/base/workers.h"
#include "kpreport/query/history/history.h"

enum { BATCH = 4 };

typedef struct {
  kp_run *const *runs;
  bool quiet;
  kp_profile *profiles[BATCH];
  kp_error errors[BATCH];
} batch;

static void load_one(void *context, size_t index) {
  batch *b = context;
  b->profiles[index] =
      kp_run_load(b->runs[index], &(kp_load_options){.quiet = b->quiet}, &b->errors[index]);
}

static bool keep_points(kp_history_run *run) {
  static const kp_measure measures[] = {KP_MEASURE_TIME, KP_MEASURE_GPU, KP_MEASURE_PEAK};
  const kp_sample *sample = &run->sample;
  for (int pass = 0; pass < 2; pass++) {
    run->point_count = 0;
    for (size_t m = 0; m < sizeof measures / sizeof *measures; m++) {
      for (uint32_t row = 0; sample->figures[measures[m]] && row < sample->count; row++) {
        const double *parts = sample->figures[measures[m]][row].parts;
        bool any = parts[KP_PART_MAX] > 0 || parts[KP_PART_MEAN] > 0;
        if (any && run->points) {
          run->points[run->point_count] =
              (kp_point){sample->nodes[row], measures[m], parts[KP_PART_MAX], parts[KP_PART_MEAN]};
        }
        run->point_count += any;
      }
    }
    if (!run->points && !(run->points = calloc(run->point_count + 1, sizeof *run->points))) {
      return false;
    }
  }
  return true;
}

static bool skip(kp_history *history, const char *source, const char *reason) {
  kp_skipped *skipped = &history->skipped[history->skipped_count++];
  size_t length = strlen(source);
  if (strncmp(reason, source, length) == 0 && strncmp(reason + length, ": ", 2) == 0) {
    reason += length + 2;
  }
  *skipped = (kp_skipped){strdup(source), strdup(reason)};
  return skipped->source && skipped->reason;
}

static bool is_wanted(const kp_history *history, const kp_sample *sample, kp_error *why) {
  for (size_t i = 0; i < history->run_count; i++) {
    if (history->runs[i].sample.fingerprint == sample->fingerprint) {
      return KP_FAIL(why, "it is the same run as %s", history->runs[i].sample.source);
    }
  }
  return sample->complete || KP_FAIL(why, "the run is incomplete");
}

static bool add_run(kp_history *history, const kp_profile *profile, const char *source) {
  kp_history_run run = {.found = history->run_count};
  kp_error why;
  bool ok = kp_sample_take(&run.sample, &history->atlas, profile, source);
  if (!ok || !is_wanted(history, &run.sample, &why)) {
    kp_sample_free(&run.sample);
    return ok && skip(history, source, why.text);
  }
  ok = keep_points(&run);
  kp_sample_drop_figures(&run.sample);
  history->runs[history->run_count++] = run;
  return ok;
}

static bool load_all(kp_history *history, const kp_run_list *list, const kp_rules *rules,
                     bool flat) {
  *history = (kp_history){.runs = calloc(list->count, sizeof *history->runs),
                          .skipped = calloc(list->count, sizeof *history->skipped)};
  bool ok = kp_atlas_open(&history->atlas, rules) && history->runs && history->skipped;
  history->atlas.flat = flat;
  for (size_t first = 0; ok && first < list->count && history->atlas.saw_flat <= flat;
       first += BATCH) {
    batch b = {.runs = list->runs + first, .quiet = flat};
    size_t count = list->count - first < BATCH ? list->count - first : BATCH;
    kp_run_jobs("reading runs", count, load_one, &b);
    for (size_t i = 0; i < count; i++) {
      const char *source = kp_run_name(b.runs[i]);
      ok = ok && (b.profiles[i] ? add_run(history, b.profiles[i], source)
                                : skip(history, source, b.errors[i].text));
      kp_profile_free(b.profiles[i]);
    }
  }
  return ok;
}

bool kp_history_load(kp_history *history, const kp_run_list *list, const kp_rules *rules,
                     kp_error *error) {
  bool ok = load_all(history, list, rules, false);
  if (ok && history->atlas.saw_flat) {
    kp_note("figures are by label, because some runs have no call paths");
    kp_history_free(history);
    ok = load_all(history, list, rules, true);
  }
  if (!ok) {
    return KP_FAIL(error, "out of memory");
  }
  for (size_t i = history->run_count == 0; i < history->skipped_count; i++) {
    kp_warn("%s is left out: %s", history->skipped[i].source, history->skipped[i].reason);
  }
  return history->run_count > 0 || KP_FAIL(error, "no usable run: %s: %s",
                                           history->skipped[0].source, history->skipped[0].reason);
}

void kp_history_free(kp_history *history) {
  for (size_t i = 0; i < history->run_count; i++) {
    kp_sample_free(&history->runs[i].sample);
    free(history->runs[i].points);
  }
  for (size_t i = 0; i < history->skipped_count; i++) {
    free(history->skipped[i].source);
    free(history->skipped[i].reason);
  }
  for (size_t i = 0; i < history->group_count; i++) {
    for (size_t s = 0; history->groups[i].trends && s < history->series_count; s++) {
      kp_trend_free(&history->groups[i].trends[s]);
    }
    free(history->groups[i].trends);
  }
  for (size_t i = 0; i < history->series_count; i++) {
    free(history->series[i].values);
  }
  free(history->runs);
  free(history->skipped);
  free(history->groups);
  free(history->series);
  kp_atlas_free(&history->atlas);
}
