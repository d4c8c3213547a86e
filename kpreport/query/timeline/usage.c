#include "kpreport/query/timeline/usage.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kpreport/base/memory.h"
#include "kpreport/read/timeline/array.h"

typedef struct {
  kp_usage_series series;
  unsigned stretch_bits; /* once thinned, a stretch is 2 to this power nanoseconds long */
  uint64_t in_use;
  bool seen;
} growing_series;

/* Keeps the first point, and the highest, lowest and last of each stretch. Stretches only ever
 * double, so thinning again gives what thinning all the original points would. */
static void thin(growing_series *line) {
  kp_usage_point *points = line->series.points;
  size_t kept = 1;
  for (size_t first = 1, end = 1; first < line->series.count; first = end) {
    uint64_t stretch = (points[first].time - points[0].time) >> line->stretch_bits;
    size_t low = first;
    size_t high = first;
    for (; end < line->series.count &&
           (points[end].time - points[0].time) >> line->stretch_bits == stretch;
         end++) {
      if (points[end].bytes < points[low].bytes) {
        low = end;
      } else if (points[end].bytes > points[high].bytes) {
        high = end;
      }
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

static void add_point(growing_series *line, uint64_t time, size_t max_points) {
  kp_usage_series *series = &line->series;
  if (series->count == max_points) {
    for (thin(line); series->count > max_points / 8 * 7; thin(line)) {
      line->stretch_bits++;
    }
  }
  uint64_t latest = series->count ? series->points[series->count - 1].time : 0;
  kp_usage_point point = {MAX(time, latest), line->in_use};
  if (series->count == 0 || point.bytes > series->peak.bytes) {
    series->peak = point;
  }
  series->points = kp_xgrow(series->points, series->count, sizeof point);
  series->points[series->count++] = point;
}

static int by_space(const void *a, const void *b) {
  return strcmp(((const kp_usage_series *)a)->space, ((const kp_usage_series *)b)->space);
}

kp_usage kp_usage_of_rank(kp_playback *playback, kp_window window, size_t max_points) {
  kp_buffer lines = {0}; /* by the label of the space */
  uint64_t start = MAX(playback->start, window.from);
  for (kp_timeline_event event; kp_replay_next(playback->replay, &event);) {
    if ((event.kind != KP_RECORD_ALLOCATE && event.kind != KP_RECORD_FREE) ||
        event.time > window.to) {
      continue;
    }
    growing_series *line = kp_array_at(&lines, event.space, sizeof *line);
    if (event.time >= start && line->series.count == 0) {
      add_point(line, start, max_points);
    }
    line->seen = true;
    line->in_use = event.in_use;
    if (event.time >= start) {
      add_point(line, event.time, max_points);
    }
  }
  uint64_t end = MIN(kp_replay_result(playback->replay).time, window.to);
  size_t label_count = lines.size / sizeof(growing_series);
  kp_usage usage = {kp_xcalloc(label_count, sizeof *usage.series), 0};
  for (uint32_t space = 0; space < label_count; space++) {
    growing_series *line = (growing_series *)lines.data + space;
    if (!line->seen || (end < start && line->series.count == 0)) {
      continue;
    }
    if (line->series.count == 0) {
      add_point(line, start, max_points);
    }
    add_point(line, end, max_points);
    if (line->series.thinned) {
      thin(line);
    }
    line->series.rank = playback->rank;
    line->series.space = kp_xstrdup(kp_text(playback->names, space));
    usage.series[usage.count++] = line->series;
  }
  free(lines.data);
  qsort(usage.series, usage.count, sizeof *usage.series, by_space);
  return usage;
}

void kp_usage_keep_fullest(kp_usage *all, kp_usage rank) {
  size_t known = all->count;
  all->series = kp_xrealloc(all->series, known + rank.count, sizeof *all->series);
  for (kp_usage_series *series = rank.series; series < rank.series + rank.count; series++) {
    kp_usage_series *held = bsearch(series, all->series, known, sizeof *series, by_space);
    if (!held) {
      all->series[all->count++] = *series;
      *series = (kp_usage_series){0};
    } else if (series->peak.bytes > held->peak.bytes) {
      kp_usage_series lower = *held;
      *held = *series;
      *series = lower;
    }
  }
  kp_usage_free(&rank);
  qsort(all->series, all->count, sizeof *all->series, by_space);
}

void kp_usage_free(kp_usage *usage) {
  for (size_t i = 0; i < usage->count; i++) {
    free(usage->series[i].space);
    free(usage->series[i].points);
  }
  free(usage->series);
}
