#include "kpreport/query/timeline/playback.h"

#include <stdlib.h>

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/timeline/paths.h"
#include "kpreport/read/timeline/names.h"

enum { NOT_RECORDED = KP_TIMELINE_DAMAGED + 1, OUTCOMES };

typedef struct {
  bool recorded; /* some profile says that it has a timeline */
  size_t visited;
  size_t found;
  size_t compared;
  uint64_t first_real;
  uint64_t first_compared;
  uint64_t error_ns;
} survey;

typedef struct {
  kp_load_options options;
  kp_time_axis axis;
  kp_playback_visit visit;
  void *context;
  size_t played;
  kp_buffer ranks[OUTCOMES]; /* by how their timeline ended */
} playing;

static kp_timeline_source source_of(const kp_rank_visit *rank) {
  return (kp_timeline_source){.data = rank->data,
                              .size = rank->size,
                              .writer = rank->entry->origin.writer,
                              .mapped = rank->mapped};
}

/* Clocks count modulo 2^64: a rank may have started before rank 0's host did. */
static bool is_before(uint64_t a, uint64_t b) { return (int64_t)(a - b) < 0; }

static bool survey_rank(const kp_rank_visit *rank, void *context, kp_error *error) {
  (void)error;
  survey *all = context;
  kp_timeline_start start;
  all->visited++;
  all->recorded |= kp_run_has_flag(rank->profile, KP_RUN_TIMELINE);
  if (!kp_timeline_find_start(source_of(rank), &start)) {
    return true;
  }
  if (all->found++ == 0 || is_before(start.real_ns, all->first_real)) {
    all->first_real = start.real_ns;
  }
  if (start.compared && (all->compared++ == 0 || is_before(start.rank_0_ns, all->first_compared))) {
    all->first_compared = start.rank_0_ns;
  }
  all->error_ns = start.error_ns > all->error_ns ? start.error_ns : all->error_ns;
  return true;
}

/* The names are known only at the timeline's end, and the rank's profile may be older than that.
 * So they are read in a pass of their own, and put through the same filter as a profile. */
static bool filter_names(kp_playback *playback, kp_timeline_source source,
                         const kp_load_options *options) {
  kp_replay *replay = kp_replay_open(source, 0);
  kp_timeline_event event;
  while (replay && kp_replay_next(replay, &event)) {
  }
  const kp_profile *names = replay ? kp_replay_names(replay) : NULL;
  kp_profile *copy = names ? kp_profile_new(&names->head) : NULL;
  bool ok = copy && kp_map_paths(&playback->kept_rows, names, copy, true);
  /* The filter takes their own figures from the nodes that only lead to a match. */
  for (uint32_t node = 0; ok && node < kp_row_count(copy, KP_TABLE_NODES); node++) {
    kp_put(copy, KP_NODE_BYTES, node, 1);
  }
  playback->kept = copy ? options->transform(copy, options->context) : NULL;
  ok = ok && playback->kept && kp_map_paths(&playback->kept_rows, names, playback->kept, false);
  kp_replay_free(replay);
  return ok;
}

kp_node_fate kp_playback_fate(const kp_playback *playback, uint32_t node) {
  if (!playback->kept) {
    return KP_NODE_KEPT;
  }
  uint32_t row = kp_names_find(&playback->kept_rows, node);
  return row == KP_NONE                               ? KP_NODE_DROPPED
         : kp_get(playback->kept, KP_NODE_BYTES, row) ? KP_NODE_KEPT
                                                      : KP_NODE_LEADS;
}

static bool play(playing *all, const kp_rank_visit *rank, const kp_timeline_start *start,
                 unsigned *outcome) {
  uint64_t own = all->axis.compared ? start->rank_0_ns : start->real_ns;
  kp_playback playback = {.profile = rank->profile,
                          .axis = &all->axis,
                          .rank = rank->profile->head.first_rank,
                          .start = is_before(own, all->axis.zero) ? 0 : own - all->axis.zero};
  bool ok = (!all->options.transform || filter_names(&playback, source_of(rank), &all->options)) &&
            (playback.replay = kp_replay_open(source_of(rank), playback.start));
  if (ok) {
    playback.names = kp_replay_names(playback.replay);
    all->played++;
    ok = all->visit(&playback, all->context) && !kp_replay_result(playback.replay).out_of_memory;
    /* A visit stops early when its reader has gone, and then nothing is known of the end. */
    kp_timeline_event event;
    *outcome = kp_replay_next(playback.replay, &event) ? KP_TIMELINE_FINISHED
                                                       : kp_replay_result(playback.replay).end;
  }
  kp_replay_free(playback.replay);
  kp_profile_free(playback.kept);
  free(playback.kept_rows.data);
  return ok;
}

static bool play_rank(const kp_rank_visit *rank, void *context, kp_error *error) {
  playing *all = context;
  uint32_t number = rank->profile->head.first_rank;
  unsigned outcome =
      kp_run_has_flag(rank->profile, KP_RUN_TIMELINE) ? KP_TIMELINE_DAMAGED : NOT_RECORDED;
  kp_timeline_start start;
  bool ok = !kp_timeline_find_start(source_of(rank), &start) || play(all, rank, &start, &outcome);
  return (ok && kp_buffer_append(&all->ranks[outcome], &number, sizeof number)) ||
         KP_FAIL(error, "%s: out of memory", rank->path);
}

static void warn_of_outcome(const kp_run *run, unsigned outcome, const kp_buffer *ranks) {
  size_t count = ranks->size / sizeof(uint32_t);
  if (count == 0 || outcome == KP_TIMELINE_FINISHED) {
    return;
  }
  const char *noun = count == 1 ? "rank" : "ranks";
  kp_line list = kp_rank_list((const uint32_t *)ranks->data, count, 100);
  if (outcome == NOT_RECORDED) {
    kp_warn("%s: %s %s recorded no timeline", kp_run_name(run), noun, list.text);
    return;
  }
  const char *cause = kp_timeline_end_cause((kp_timeline_end)outcome);
  kp_warn("%s: the timeline of %s %s is incomplete, because %s", kp_run_name(run), noun, list.text,
          cause ? cause : "the process or its file ends before Kokkos's end");
}

bool kp_play_run(const kp_run *run, const kp_load_options *options, kp_playback_visit visit,
                 void *context, size_t *played, kp_error *error) {
  survey ranks = {0};
  *played = 0;
  if (!kp_run_each_rank(run, &(kp_load_options){.quiet = true}, survey_rank, &ranks, error)) {
    return ranks.visited == 0 && !kp_run_has_ranks(run);
  }
  if (!ranks.found && !ranks.recorded) {
    return true;
  }
  bool compared = ranks.compared == ranks.found;
  playing all = {
      .options = options ? *options : (kp_load_options){0},
      .axis = {compared ? ranks.first_compared : ranks.first_real, compared, ranks.error_ns},
      .visit = visit,
      .context = context};
  kp_load_options reading = {.ranks = all.options.ranks, .quiet = all.options.quiet};
  bool ok = kp_run_each_rank(run, &reading, play_rank, &all, error);
  for (unsigned outcome = 0; outcome < OUTCOMES; outcome++) {
    if (ok && !reading.quiet) {
      warn_of_outcome(run, outcome, &all.ranks[outcome]);
    }
    free(all.ranks[outcome].data);
  }
  if (ok && !reading.quiet && all.played && ranks.found > 1 && !compared) {
    kp_note("the ranks' clocks were not compared, which takes the reduction at MPI_Finalize: they "
            "are aligned by their hosts' real-time clocks");
  }
  *played = all.played;
  return ok;
}

int kp_play_selected(const kp_args *args, kp_playback_visit visit, void *context) {
  kp_selection selection;
  kp_error error;
  size_t played = 0;
  int status = kp_selection_open(&selection, args) ? KP_EXIT_OK : KP_EXIT_ERROR;
  if (!status && !kp_play_run(selection.run, &selection.options, visit, context, &played, &error)) {
    status = kp_complain("%s", error.text);
  }
  if (!status && !played) {
    status = kp_complain("%s has no timeline: record one with KPMPI_TIMELINE=1%s",
                         kp_run_name(selection.run),
                         kp_run_has_ranks(selection.run)
                             ? ""
                             : ", and give the run's folder, since only rank files hold it");
  }
  kp_selection_close(&selection);
  return status;
}
