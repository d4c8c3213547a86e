/* A row is the difference between two readings, and the last reading is the snapshot's own. So a
 * node's rows add up to its totals exactly. All of this may run in a signal handler. */
#include "libkpmpi/modules/series/rows.h"

#include <sys/param.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/modules/series/binning.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/memory.h"

/* The table stays far below the size at which the writer would go to the file, so the ticker never
 * waits for a disk. */
enum { TRACK_BYTES = 41000, NEW_NODE_BYTES = 4000, KEY_AND_MASK_BYTES = 5 };
enum { MAX_TRACKS_THAT_DO_NOT_FIT = 16, LOCK_PATIENCE_MS = 500 };

typedef struct {
  uint64_t bin;
  size_t bytes; /* in the file, at most; 0 for an empty row */
  uint64_t cells[KP_SERIES_COLUMNS];
} row;

static kp_binning *const binning = &kp_run_binning;
static kp_metric metrics[KP_SERIES_COLUMNS];

/* Guarded by the binning's lock, and kept off a signal handler's stack. */
static row rows[KP_SERIES_BINS + 1];
static kp_track *ranking[KP_MAX_TRACKS];

/* The columns whose readings count from the start of the run. */
static bool accumulates(kp_series_column column) {
  return column <= KP_SERIES_ALL_GPU && column != KP_SERIES_LONGEST &&
         column != KP_SERIES_FIRST_CALL && column != KP_SERIES_HOLDS_EARLIER;
}

static row reading_at(const kp_snapshot *shot, const kp_track_point *point, uint64_t first_start,
                      const kp_edge *edge, bool is_root) {
  row reading = {.bin = edge->bin};
  uint64_t *cells = reading.cells;
  cells[KP_SERIES_CALLS] = point->calls;
  cells[KP_SERIES_TIME] = kp_ticks_to_ns(point->ticks, shot->rate);
  cells[KP_SERIES_LONGEST] = kp_ticks_to_ns(point->longest, shot->rate);
  cells[KP_SERIES_CHILDREN] = kp_ticks_to_ns(point->children_ticks, shot->rate);
  cells[KP_SERIES_GPU] = point->gpu_ns;
  if (point->calls > 1 && point->last_start > first_start) {
    cells[KP_SERIES_PERIOD_SUM] = kp_ticks_to_ns(point->last_start - first_start, shot->rate);
  }
  if (is_root) {
    cells[KP_SERIES_LONGEST] = 0;
    cells[KP_SERIES_MPI] = kp_ticks_to_ns(edge->mpi_ticks, shot->rate);
    cells[KP_SERIES_ALL_GPU] = edge->gpu_ns;
    cells[KP_SERIES_RSS] = edge->rss;
    cells[KP_SERIES_VIEWS] = edge->views;
  }
  return reading;
}

/* Turns `count` readings into what each bin added. A reading that is above a later one, as when
 * the ticker read after the snapshot did, is cut down to it. */
static void take_differences(uint32_t count) {
  for (uint32_t i = count - 1; i > 0; i--) {
    for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
      if (accumulates(column)) {
        rows[i - 1].cells[column] = MIN(rows[i - 1].cells[column], rows[i].cells[column]);
        rows[i].cells[column] -= rows[i - 1].cells[column];
      }
    }
  }
}

static size_t bytes_of(const row *figures) {
  size_t bytes = 0;
  for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
    uint64_t value = figures->cells[column];
    bytes += value ? (size_t)(63 - __builtin_clzll(value)) / 7 + 1 : 0;
  }
  return bytes ? bytes + KEY_AND_MASK_BYTES : 0;
}

/* Says in the row how far into its bin the node's first call began. */
static void note_first_call(const kp_snapshot *shot, row *first, uint64_t first_start) {
  uint64_t origin = kp_clock_origin().ticks;
  uint64_t time =
      kp_binning_origin() + kp_ticks_to_ns(MAX(first_start, origin) - origin, shot->rate);
  uint64_t bin_start = first->bin << binning->scale;
  first->cells[KP_SERIES_FIRST_CALL] = time > bin_start ? time - bin_start : 1;
}

static void write_row(const kp_snapshot *shot, const kp_node *node, const row *figures) {
  uint64_t bin = figures->bin % (KP_SERIES_PERIOD >> binning->scale);
  if (kp_snapshot_row(shot, node, (uint32_t)bin, binning->scale)) {
    for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
      if (figures->cells[column]) {
        kp_snapshot_cell(shot, metrics[column], figures->cells[column]);
      }
    }
  }
}

static bool was_idle(const kp_track_point *before, const kp_track_point *after) {
  return after->calls == before->calls && after->ticks == before->ticks &&
         after->children_ticks == before->children_ticks && after->gpu_ns == before->gpu_ns &&
         after->last_start == before->last_start && after->longest == 0;
}

/* Fills `rows` with the track's, and returns how many they are. */
static uint32_t make_rows(const kp_snapshot *shot, const kp_track *track) {
  uint32_t count = 0;
  for (uint32_t edge = 0; edge <= binning->edge_count; edge++) {
    if (edge > 0 && track->node->parent &&
        was_idle(&track->points[edge - 1], &track->points[edge])) {
      continue;
    }
    row reading = reading_at(shot, &track->points[edge], track->first_start, &binning->edges[edge],
                             !track->node->parent);
    if (count > 0 && rows[count - 1].bin == reading.bin) {
      count--;
      reading.cells[KP_SERIES_LONGEST] =
          MAX(reading.cells[KP_SERIES_LONGEST], rows[count].cells[KP_SERIES_LONGEST]);
    }
    rows[count++] = reading;
  }
  take_differences(count);
  for (uint32_t i = 0; i < count; i++) {
    if (rows[i].cells[KP_SERIES_CALLS] == 0) {
      continue;
    }
    if (track->is_late) {
      rows[i].cells[KP_SERIES_HOLDS_EARLIER] = 1;
    } else {
      note_first_call(shot, &rows[i], track->first_start);
    }
    break;
  }
  return count;
}

/* Writes the track if it fits into *room, which it then lessens. */
static bool write_track(const kp_snapshot *shot, const kp_track *track, size_t *room) {
  uint32_t count = make_rows(shot, track);
  size_t bytes = 0;
  for (uint32_t i = 0; i < count; i++) {
    rows[i].bytes = bytes_of(&rows[i]);
    bytes += rows[i].bytes;
  }
  if (bytes > *room) {
    return false;
  }
  *room -= bytes;
  for (uint32_t i = 0; i < count; i++) {
    if (rows[i].bytes > 0) {
      write_row(shot, track->node, &rows[i]);
    }
  }
  return true;
}

static kp_track_point point_of_snapshot(const kp_node *node) {
  return (kp_track_point){.calls = node->copy.calls,
                          .ticks = node->copy.ticks,
                          .last_start = KP_LOAD(node->start),
                          .gpu_ns = kp_node_gpu_ns(node),
                          .longest = KP_LOAD(node->longest)};
}

/* Puts the snapshot's own readings behind those of the ticker. */
static void read_snapshot(const kp_snapshot *shot) {
  uint32_t last = binning->edge_count;
  kp_edge *edge = &binning->edges[last];
  *edge = (kp_edge){
      .bin = binning->open_bin, .rss = kp_fact(KP_RANK_RSS), .views = kp_memory_live_bytes()};
  uint64_t age = kp_ticks_to_ns(kp_node_at(KP_ROOT)->copy.ticks, shot->rate);
  for (uint32_t id = 0; id < shot->nodes; id++) {
    const kp_node *node = kp_node_at(id);
    kp_binning_sum_node(node, node->copy.ticks, edge, last);
    kp_track *track = kp_track_of(node);
    if (!track) {
      continue;
    }
    track->points[last] = point_of_snapshot(node);
    track->weight =
        kp_weight_of(node, node->copy.calls, kp_ticks_to_ns(node->copy.ticks, shot->rate), age);
    /* A node's rows are of no use without those of its parent. */
    for (kp_track *above = track; above->node->parent;) {
      above = kp_track_of(above->node->parent);
      if (!above || above->weight >= track->weight) {
        break;
      }
      above->weight = track->weight;
    }
  }
}

static bool ranks_before(const kp_track *a, const kp_track *b) {
  return a->weight != b->weight ? a->weight > b->weight : a->node->id < b->node->id;
}

static void write_tracks(const kp_snapshot *shot) {
  uint32_t count = 0;
  for (uint32_t number = 0; number < binning->track_count; number++) {
    kp_track *track = binning->tracks[number];
    if (track->node->id >= shot->nodes || !track->node->is_written) {
      continue;
    }
    uint32_t place = count++;
    for (; place > 0 && ranks_before(track, ranking[place - 1]); place--) {
      ranking[place] = ranking[place - 1];
    }
    ranking[place] = track;
  }
  size_t room = TRACK_BYTES;
  for (uint32_t i = 0, left_out = 0; i < count && left_out < MAX_TRACKS_THAT_DO_NOT_FIT; i++) {
    left_out += !write_track(shot, ranking[i], &room);
  }
}

/* A node that first ran in the open bin needs no track. */
static void write_new_nodes(const kp_snapshot *shot) {
  size_t bytes = 0;
  for (uint32_t id = 0; id < shot->nodes && bytes < NEW_NODE_BYTES; id++) {
    const kp_node *node = kp_node_at(id);
    if (node->is_written && kp_node_is_new(node)) {
      kp_track_point point = point_of_snapshot(node);
      row only = reading_at(shot, &point, kp_node_made_at(node),
                            &binning->edges[binning->edge_count], !node->parent);
      note_first_call(shot, &only, kp_node_made_at(node));
      bytes += bytes_of(&only);
      write_row(shot, node, &only);
    }
  }
}

static void write_table(const kp_snapshot *shot) {
  if (kp_lock_within(&binning->lock, LOCK_PATIENCE_MS)) {
    read_snapshot(shot);
    write_tracks(shot);
    write_new_nodes(shot);
    kp_lock_drop(&binning->lock);
  }
}

void kp_series_rows_declare(void) {
  kp_table table = kp_declare_table(&(kp_table_info)KP_SERIES_TABLE, write_table);
  for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
    kp_metric_info info = kp_series_metric(table, column);
    metrics[column] = kp_declare_metric(&info);
  }
}
