#include "kpreport/query/timeline/usage.h"

#include <stdlib.h>
#include <string.h>

#include "kpreport/read/timeline/array.h"

typedef struct {
  kp_usage_series series;
  size_t capacity;
  unsigned stretch_bits; /* once thinned, a stretch is 2 to this power nanoseconds long */
  uint64_t in_use;
  bool seen;
} growing;

typedef struct {
  kp_usage *usage;
  size_t max_points;
} loading;

/* Keeps the first point, and the highest, lowest and last of each stretch. Stretches only ever
 * double, so thinning again gives what thinning all the original points would. */
static void thin(growing *line) {
  kp_usage_point *points = line->series.points;
  size_t kept = 1;
  for (size_t first = 1, end = 1; first < line->series.count; first = end) {
    uint64_t stretch = (points[first].time - points[0].time) >> line->stretch_bits;
    size_t low = first;
    size_t high = first;
    for (; end < line->series.count &&
           (points[end].time - points[0].time) >> line->stretch_bits == stretch;
         end++) {
      low = points[end].bytes < points[low].bytes ? end : low;
      high = points[end].bytes > points[high].bytes ? end : high;
    }
    for (size_t i = first; i < end; i++) {
      if (i == low || i == high || i == end - 1) {
        points[kept++] = points[i];
      }
    }
  }
  line->series.count = kept;
  line->series.thinned = true;
}

static bool make_room(growing *line, size_t max_points) {
  kp_usage_series *series = &line->series;
  if (series->count == max_points) {
    for (thin(line); series->count > max_points / 8 * 7; thin(line)) {
      line->stretch_bits++;
    }
  } else if (series->count == line->capacity) {
    size_t capacity = 2 * line->capacity + 4;
    kp_usage_point *points = realloc(series->points, capacity * sizeof *points);
    if (!points) {
      return false;
    }
    series->points = points;
    line->capacity = capacity;
  }
  return true;
}

static bool add_point(growing *line, uint64_t time, size_t max_points) {
  kp_usage_series *series = &line->series;
  if (!make_room(line, max_points)) {
    return false;
  }
  uint64_t latest = series->count ? series->points[series->count - 1].time : 0;
  kp_usage_point point = {time > latest ? time : latest, line->in_use};
  series->peak = series->count == 0 || point.bytes > series->peak.bytes ? point : series->peak;
  series->points[series->count++] = point;
  return true;
}

static bool follow_events(kp_playback *playback, kp_window window, size_t max_points,
                          kp_buffer *lines) {
  for (kp_timeline_event event; kp_replay_next(playback->replay, &event);) {
    if ((event.kind != KP_RECORD_ALLOCATE && event.kind != KP_RECORD_FREE) ||
        event.time > window.to) {
      continue;
    }
    growing *line = kp_array_at(lines, event.space, sizeof *line);
    bool inside = event.time >= window.from;
    if (!line || (inside && !line->series.count && !add_point(line, window.from, max_points))) {
      return false;
    }
    line->seen = true;
    line->in_use = event.in_use;
    if (inside && !add_point(line, event.time, max_points)) {
      return false;
    }
  }
  return true;
}

static bool append_series(kp_usage *usage, kp_usage_series *series) {
  kp_usage_series *all = realloc(usage->series, (usage->count + 1) * sizeof *all);
  if (all) {
    usage->series = all;
    all[usage->count++] = *series;
    *series = (kp_usage_series){0};
  }
  return all != NULL;
}

static int by_space(const void *a, const void *b) {
  return strcmp(((const kp_usage_series *)a)->space, ((const kp_usage_series *)b)->space);
}

static void sort(kp_usage *usage) {
  if (usage->count > 1) {
    qsort(usage->series, usage->count, sizeof *usage->series, by_space);
  }
}

static void free_series(kp_usage_series *series) {
  free(series->space);
  free(series->points);
}

bool kp_usage_of_rank(kp_playback *playback, kp_window window, size_t max_points, kp_usage *usage) {
  kp_buffer lines = {0};
  *usage = (kp_usage){0};
  window.from = playback->start > window.from ? playback->start : window.from;
  bool ok = follow_events(playback, window, max_points, &lines);
  uint64_t end = kp_replay_result(playback->replay).time;
  end = end < window.to ? end : window.to;
  for (uint32_t space = 0; space < lines.size / sizeof(growing); space++) {
    growing *line = (growing *)lines.data + space;
    if (ok && line->seen && end >= window.from) {
      line->series.rank = playback->rank;
      line->series.space = strdup(kp_text(playback->names, space));
      ok = line->series.space && (line->series.count || add_point(line, window.from, max_points)) &&
           add_point(line, end, max_points);
      if (ok && line->series.thinned) {
        thin(line);
      }
      ok = ok && append_series(usage, &line->series);
    }
    free_series(&line->series);
  }
  free(lines.data);
  sort(usage);
  return ok;
}

static bool keep_fullest(kp_playback *playback, void *context) {
  loading *load = context;
  kp_usage *all = load->usage;
  kp_usage own;
  size_t sorted = all->count;
  bool ok = kp_usage_of_rank(playback, KP_ALL_TIME, load->max_points, &own);
  for (size_t i = 0; ok && i < own.count; i++) {
    kp_usage_series *series = &own.series[i];
    kp_usage_series *held =
        sorted ? bsearch(series, all->series, sorted, sizeof *series, by_space) : NULL;
    if (!held) {
      ok = append_series(all, series);
    } else if (series->peak.bytes > held->peak.bytes) {
      kp_usage_series lower = *held;
      *held = *series;
      *series = lower;
    }
  }
  kp_usage_free(&own);
  sort(all);
  return ok;
}

bool kp_usage_load(const kp_run *run, const kp_load_options *options, size_t max_points,
                   kp_usage *usage, kp_error *error) {
  /* A space's total does not depend on --focus and --ignore. */
  kp_load_options ranks = {.ranks = options ? options->ranks : NULL,
                           .quiet = options && options->quiet};
  size_t played = 0;
  *usage = (kp_usage){0};
  return kp_play_run(run, &ranks, keep_fullest, &(loading){usage, max_points}, &played, error);
}

void kp_usage_free(kp_usage *usage) {
  for (size_t i = 0; i < usage->count; i++) {
    free_series(&usage->series[i]);
  }
  free(usage->series);
  *usage = (kp_usage){0};
}
