/* Groups and orders the runs, chooses the figures to follow, and fits their trends. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/spelling.h"
#include "kpreport/base/messages.h"
#include "kpreport/query/history/history.h"

/* A node is as costly as its mean over a group's runs, or over this many of the latest. */
enum { RECENT_RUNS = 5 };

/* A META key, or else a fact that every run has. */
static const char *group_of(kp_history *history, const kp_sample *sample, const char *key) {
  const char *value = kp_sample_meta(sample, key);
  if (!value && strcmp(key, "ranks") == 0 && sample->ranks) {
    char text[16];
    snprintf(text, sizeof text, "%u", sample->ranks);
    uint32_t id = kp_intern_text(history->atlas.paths, text);
    return id == KP_NONE ? NULL : kp_text(history->atlas.paths, id);
  }
  const char *fact = strcmp(key, "host") == 0      ? sample->host
                     : strcmp(key, "program") == 0 ? sample->program
                     : strcmp(key, "timing") == 0  ? kp_timing_name(sample->timing)
                                                   : "";
  return value ? value : *fact ? fact : NULL;
}

static int by_group(const kp_history_run *a, const kp_history_run *b) {
  return a->group && b->group ? strverscmp(a->group, b->group) : !a->group - !b->group;
}

static int by_group_and_time(const void *left, const void *right) {
  const kp_history_run *a = left;
  const kp_history_run *b = right;
  int order = by_group(a, b);
  return order                                    ? order
         : a->sample.started != b->sample.started ? (a->sample.started < b->sample.started ? -1 : 1)
                                                  : (a->found > b->found) - (a->found < b->found);
}

static bool no_such_key(const kp_history *history, const char *key, kp_error *error) {
  kp_nearest nearest = {0};
  for (size_t run = 0; run < history->run_count; run++) {
    const kp_sample *sample = &history->runs[run].sample;
    for (uint32_t i = 0; i < sample->meta_count; i++) {
      kp_nearest_offer(&nearest, key, strlen(key), sample->meta[i].key);
    }
  }
  return kp_nearest_is_close(&nearest)
             ? KP_FAIL(error, "--group-by: no run has the key '%s'; did you mean '%s'?", key,
                       nearest.word)
             : KP_FAIL(error,
                       "--group-by: no run has the key '%s'; give a key of KPMPI_META, or host, "
                       "program, ranks or timing",
                       key);
}

static void warn_if_mixed(const kp_history *history, const kp_group *group) {
  const kp_sample *last = &history->runs[group->first + group->count - 1].sample;
  for (size_t i = 0; i < group->count; i++) {
    const kp_sample *sample = &history->runs[group->first + i].sample;
    const char *key =
        sample->ranks && last->ranks && sample->ranks != last->ranks       ? "ranks"
        : sample->timing && last->timing && sample->timing != last->timing ? "timing"
        : *sample->program && *last->program && strcmp(sample->program, last->program) != 0
            ? "program"
            : NULL;
    if (key) {
      kp_warn("%s and %s differ in %s, which alone can make a change point; --group-by %s sets "
              "them apart",
              sample->source, last->source, key, key);
      return;
    }
  }
}

static bool make_groups(kp_history *history, kp_error *error) {
  for (size_t i = 0; history->group_by && i < history->run_count; i++) {
    history->runs[i].group = group_of(history, &history->runs[i].sample, history->group_by);
  }
  qsort(history->runs, history->run_count, sizeof *history->runs, by_group_and_time);
  if (history->group_by && !history->runs[0].group) {
    return no_such_key(history, history->group_by, error);
  }
  if (!(history->groups = calloc(history->run_count, sizeof *history->groups))) {
    return false;
  }
  for (size_t i = 0; i < history->run_count; i++) {
    if (i == 0 || by_group(&history->runs[i - 1], &history->runs[i]) != 0) {
      history->groups[history->group_count++] = (kp_group){history->runs[i].group, i, 0, NULL};
    }
    history->groups[history->group_count - 1].count++;
  }
  for (size_t i = 0; i < history->group_count; i++) {
    warn_if_mixed(history, &history->groups[i]);
  }
  return true;
}

/* Two for each node: its host time or peak, and its GPU time. */
typedef struct {
  uint32_t node;
  kp_measure measure;
  double overall;
  double recent;
  bool lacks_max;
} candidate;

static size_t slot_of(uint32_t node, kp_measure measure) {
  return 2 * (size_t)node + (measure == KP_MEASURE_GPU);
}

static int section_of(const candidate *c) {
  return c->overall == 0 ? 3 : c->measure == KP_MEASURE_PEAK ? 2 : c->node != KP_ROOT;
}

static int by_cost(const void *left, const void *right) {
  const candidate *a = left;
  const candidate *b = right;
  double costs[] = {fmax(a->overall, a->recent), fmax(b->overall, b->recent)};
  return section_of(a) != section_of(b)              ? section_of(a) - section_of(b)
         : section_of(a) > 0 && costs[0] != costs[1] ? (costs[0] > costs[1] ? -1 : 1)
         : slot_of(a->node, a->measure) < slot_of(b->node, b->measure)
             ? -1
             : slot_of(a->node, a->measure) > slot_of(b->node, b->measure);
}

static void weigh_candidates(const kp_history *history, const kp_group *group,
                             candidate *candidates) {
  double recent = fmin(RECENT_RUNS, (double)group->count);
  for (size_t i = 0; i < group->count; i++) {
    const kp_history_run *run = &history->runs[group->first + i];
    for (const kp_point *point = run->points; point < run->points + run->point_count; point++) {
      candidate *c = &candidates[slot_of(point->node, point->measure)];
      double value =
          history->atlas.policies[point->node].ignored ? 0 : fmax(point->max, point->mean);
      c->node = point->node;
      c->measure = point->measure;
      c->overall += value / (double)group->count;
      c->recent += i + RECENT_RUNS >= group->count ? value / recent : 0;
      c->lacks_max |= isnan(point->max);
    }
  }
}

/* A mean beside maxima would look like a step, so one run without the slowest rank decides for all.
 */
static bool fill_series(kp_history *history, const candidate *chosen, size_t slots) {
  size_t *series_of = calloc(slots, sizeof *series_of);
  bool ok = series_of;
  bool means = false;
  for (size_t s = 0; ok && s < history->series_count; s++) {
    history->series[s] =
        (kp_series){chosen[s].node, chosen[s].measure, malloc(history->run_count * sizeof(double))};
    series_of[slot_of(chosen[s].node, chosen[s].measure)] = s + 1;
    means |= chosen[s].lacks_max;
    ok = history->series[s].values;
  }
  for (size_t i = 0; ok && i < history->run_count; i++) {
    const kp_history_run *run = &history->runs[i];
    for (size_t s = 0; s < history->series_count; s++) {
      history->series[s].values[i] = NAN;
    }
    for (const kp_point *point = run->points; point < run->points + run->point_count; point++) {
      size_t s = series_of[slot_of(point->node, point->measure)];
      if (s > 0 && s <= history->series_count) {
        history->series[s - 1].values[i] = chosen[s - 1].lacks_max ? point->mean : point->max;
      }
    }
  }
  if (means) {
    kp_note("some figures are means over ranks, because some runs lack the slowest rank");
  }
  free(series_of);
  return ok;
}

/* A figure with a budget is followed however cheap it is. */
static bool choose_series(kp_history *history, size_t top) {
  size_t slots = 2 * (size_t)kp_atlas_count(&history->atlas);
  candidate *candidates = calloc(slots, sizeof *candidates);
  if (!candidates) {
    return false;
  }
  for (size_t i = 0; i < history->group_count; i++) {
    weigh_candidates(history, &history->groups[i], candidates);
  }
  qsort(candidates, slots, sizeof *candidates, by_cost);
  size_t count = 0;
  for (size_t i = 0, nodes = 0; i < slots && candidates[i].overall > 0; i++) {
    candidate c = candidates[i];
    if (section_of(&c) != 1 || nodes++ < top ||
        !isnan(history->atlas.policies[c.node].budget[c.measure])) {
      candidates[count++] = c;
    }
  }
  history->series = calloc(count + 1, sizeof *history->series);
  history->series_count = history->series ? count : 0;
  bool ok = history->series && fill_series(history, candidates, slots);
  free(candidates);
  return ok;
}

static bool fit_trends(const kp_history *history, kp_group *group) {
  group->trends = calloc(history->series_count + 1, sizeof *group->trends);
  bool ok = group->trends;
  for (size_t s = 0; ok && s < history->series_count; s++) {
    const kp_series *series = &history->series[s];
    ok = kp_trend_fit(&group->trends[s], series->values + group->first, group->count,
                      history->atlas.policies[series->node].threshold[series->measure],
                      !kp_measure_is_time(series->measure));
  }
  return ok;
}

bool kp_history_analyse(kp_history *history, const char *group_by, size_t top, kp_error *error) {
  history->group_by = group_by;
  kp_error_set(error, "out of memory");
  bool ok = make_groups(history, error) && kp_atlas_apply_rules(&history->atlas) &&
            choose_series(history, top);
  for (size_t i = 0; ok && i < history->group_count; i++) {
    ok = fit_trends(history, &history->groups[i]);
  }
  size_t at = 0;
  for (const char *place = NULL; ok && (place = kp_next_idle_rule(&history->atlas, &at));) {
    kp_warn("in the rules, %s matches nothing", place);
  }
  return ok && !history->atlas.paths->failed;
}
