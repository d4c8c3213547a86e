/* The nodes at the top of the tree are grouped by their number of calls. The search starts at the
 * busiest group, and moves out to a rarer one while that looks like the loop around it rather than
 * like work that the loop does now and then. */
#include "analysis/series/main_loop.h"

#include <string.h>

#include "analysis/figures.h"
#include "analysis/series/numbered_labels.h"
#include "formats/model/label.h"
#include "formats/model/stall_tables.h"

enum { FEWEST_STEPS = 3, FEW_STEPS = 10, MAX_GROUPS = 64, LABEL_WIDTH = 60 };
enum { SCORE_TO_MOVE_OUT = 2, CLOSE_MARGIN = 2 };

/* Of a Runge-Kutta step. */
enum { USUAL_STAGES = 4, MOST_STAGES = 7 };

typedef struct {
  const kp_series_track *costliest;
  double calls; /* of that node */
  double time;
  double first_call;
  double last_to_begin; /* the latest first call of the nodes that the program has named */
  double costliest_time;
  double output_time; /* of the nodes that are named like output */
  uint32_t nodes;     /* the kernels, regions and marks that the program has named */
  bool has_region;
  bool is_named_step;
} group;

typedef struct {
  const kp_run_series *series;
  const kp_profile *profile;
  group groups[MAX_GROUPS]; /* by falling calls */
  uint32_t count;
  double time;       /* of them all */
  double least_span; /* nodes whose calls lie closer together belong to a set-up */
} search;

double kp_calls_of_a_rank(const kp_profile *profile, uint32_t node) {
  double ranks = (double)kp_get(profile, KP_NODE_RANKS, node);
  return kp_get_sum(profile, KP_NODE_CALLS, node) / (ranks > 0 ? ranks : profile->head.ranks);
}

static double time_of(const kp_profile *profile, uint32_t node) {
  return fmax(kp_get_mean(profile, KP_NODE_TIME, node), kp_get_mean(profile, KP_NODE_GPU, node));
}

static bool mentions_any(const char *label, const char *const *words) {
  while (*words && !strcasestr(label, *words)) {
    words++;
  }
  return *words != NULL;
}

static bool is_named_output(const char *label) {
  static const char *const words[] = {"output", "dump",   "write",   "checkpoint", "restart",
                                      "plot",   "print",  "diagnos", "thermo",     "snapshot",
                                      "save",   "report", NULL};
  return mentions_any(label, words) || strcasecmp(label, "io") == 0;
}

static bool is_named_step(const search *in, const kp_series_track *track) {
  const char *label = kp_node_label(in->profile, track->node);
  return (track->kind == KP_KIND_REGION || track->kind == KP_KIND_MARK) &&
         strcasestr(label, "step") && !strcasestr(label, "substep") && !is_named_output(label);
}

static bool is_programs_own(const search *in, const kp_series_track *track) {
  const char *label = kp_node_label(in->profile, track->node);
  bool is_work = kp_kind_is_kernel(track->kind) || track->kind == KP_KIND_REGION ||
                 track->kind == KP_KIND_MARK;
  return is_work && strncmp(label, "Kokkos::", strlen("Kokkos::")) != 0;
}

static bool recurs(const search *in, const kp_series_track *track) {
  const char *label = kp_node_label(in->profile, track->node);
  return track->node != KP_ROOT && track->is_whole && track->kind != KP_KIND_DEVICE &&
         kp_calls_of_a_rank(in->profile, track->node) >= FEWEST_STEPS &&
         strcmp(label, KP_OTHER_LABEL) != 0 &&
         !(track->kind == KP_KIND_MPI && kp_mpi_call_is_poll(label));
}

/* Whether it recurs, and nothing around it does. */
static bool is_candidate(const search *in, const kp_series_track *track) {
  uint32_t other_threads = kp_other_threads_node(in->profile);
  if (!recurs(in, track) || track->node == other_threads) {
    return false;
  }
  for (uint32_t node = kp_node_parent(in->profile, track->node); node != KP_ROOT;
       node = kp_node_parent(in->profile, node)) {
    if (node == other_threads || kp_calls_of_a_rank(in->profile, node) >= FEWEST_STEPS) {
      return false;
    }
  }
  return true;
}

/* A few calls more are those of the set-up, or of a step that is under way. */
static bool are_alike(double calls, double other) {
  double fewer = fmin(calls, other);
  return fabs(calls - other) <= fmax(fewer < 10 ? 1 : 2, 0.005 * fewer);
}

static group *group_of(search *in, const kp_series_track *track) {
  double calls = kp_calls_of_a_rank(in->profile, track->node);
  uint32_t place = 0;
  for (; place < in->count; place++) {
    if (are_alike(in->groups[place].calls, calls)) {
      return &in->groups[place];
    }
  }
  if (in->count == MAX_GROUPS) {
    return NULL;
  }
  for (in->count++; place > 0 && in->groups[place - 1].calls < calls; place--) {
    in->groups[place] = in->groups[place - 1];
  }
  in->groups[place] =
      (group){.costliest = track, .calls = calls, .first_call = NAN, .last_to_begin = NAN};
  return &in->groups[place];
}

/* The time from the node's first call to the end of its last, in whole bins. */
static double span_of(const kp_run_series *series, const kp_series_track *track) {
  uint32_t first = KP_NONE;
  uint32_t last = 0;
  for (uint32_t bin = 0; bin < series->bins.count; bin++) {
    if (track->points[bin].calls > 0 || track->points[bin].time > 0) {
      first = first == KP_NONE ? bin : first;
      last = bin;
    }
  }
  return kp_bin_start(&series->bins, last + 1) - kp_bin_start(&series->bins, first);
}

/* A loop spans half of the time of all that recurs. Of several shorter ones, the longest counts. */
static void measure_loops(search *in) {
  double longest = 0;
  for (uint32_t i = 0; i < in->series->track_count; i++) {
    const kp_series_track *track = &in->series->tracks[i];
    if (is_candidate(in, track)) {
      in->time += time_of(in->profile, track->node);
      longest = fmax(longest, span_of(in->series, track));
    }
  }
  double loop_time = fmin(in->time, kp_get_mean(in->profile, KP_NODE_TIME, KP_ROOT));
  in->least_span = fmin(loop_time / 2, 0.9 * longest);
}

static bool may_be_step(const search *in, const kp_series_track *track) {
  return is_candidate(in, track) && span_of(in->series, track) >= in->least_span;
}

/* Tracks come costliest first, so a group takes its calls from its costliest node. */
static void make_groups(search *in) {
  for (uint32_t i = 0; i < in->series->track_count; i++) {
    const kp_series_track *track = &in->series->tracks[i];
    if (!may_be_step(in, track)) {
      continue;
    }
    group *into = group_of(in, track);
    if (!into) {
      continue;
    }
    double time = time_of(in->profile, track->node);
    into->time += time;
    into->costliest_time = fmax(into->costliest_time, time);
    into->first_call = fmin(into->first_call, track->first_call);
    into->output_time += is_named_output(kp_node_label(in->profile, track->node)) ? time : 0;
    if (is_programs_own(in, track)) {
      into->nodes++;
      into->last_to_begin = fmax(into->last_to_begin, track->first_call);
    }
    into->has_region |= track->kind == KP_KIND_REGION;
    into->is_named_step |= is_named_step(in, track);
  }
}

/* Whether `often` has a whole number of calls for each of `seldom`, which may have one more at
 * either end of the loop. */
static bool is_multiple(const group *often, const group *seldom) {
  double ratio = round(often->calls / seldom->calls);
  return fabs(often->calls / ratio - seldom->calls) <= 2;
}

/* How far the two get ahead of each other in the course of the run, in calls of `seldom`. It stays
 * near 1 where one comes after every so many of the other. */
static double wander_of(const search *in, const group *often, const group *seldom) {
  double ranks = in->profile->head.ranks;
  double often_share = ranks / kp_get_sum(in->profile, KP_NODE_CALLS, often->costliest->node);
  double seldom_share = ranks / kp_get_sum(in->profile, KP_NODE_CALLS, seldom->costliest->node);
  double lead = 0;
  double least = 0;
  double most = 0;
  for (uint32_t bin = 0; bin < in->series->bins.count; bin++) {
    lead += often->costliest->points[bin].calls * often_share -
            seldom->costliest->points[bin].calls * seldom_share;
    least = fmin(least, lead);
    most = fmax(most, lead);
  }
  return (most - least) * seldom->calls;
}

static bool is_round(double calls) { return fmod(calls, 10) == 0; }

/* What still rarer work says: output every so many steps divides the number of steps. */
static int score_by_rarer_groups(const search *in, const group *inner, const group *outer) {
  int score = 0;
  for (const group *rare = outer + 1; rare < in->groups + in->count; rare++) {
    if (outer->calls > USUAL_STAGES * rare->calls && rare->output_time > rare->time / 2) {
      score += is_multiple(outer, rare) ? 2 : -2 * is_multiple(inner, rare);
    }
  }
  return score;
}

/* The evidence that `outer` is called once a step, and `inner` several times in each. */
static int score_as_outer_loop(const search *in, const group *inner, const group *outer) {
  double ratio = inner->calls / outer->calls;
  double wander = wander_of(in, inner, outer);
  bool is_regular = is_multiple(inner, outer) && wander <= 3;
  double stages = is_regular ? round(ratio) : INFINITY;
  double period = in->time / outer->calls;
  double head_start = inner->first_call - outer->first_call;
  bool comes_first = head_start > 0 && head_start < period;
  bool encloses = comes_first && outer->last_to_begin > inner->last_to_begin + period / 4;
  bool interrupts =
      head_start < 0 && -head_start < period && outer->last_to_begin < inner->last_to_begin;
  const struct {
    bool holds;
    int score;
  } signs[] = {
      {!is_regular, 3}, /* an inner loop of varying length */
      {stages <= (comes_first ? MOST_STAGES : USUAL_STAGES), 2},
      {encloses, 4},
      {interrupts, -4}, /* it runs between two kernels of one turn of `inner` */
      {is_regular && is_round(round(ratio)), -1}, /* every 10 or 100 steps */
      {wander > 1 + outer->calls / 4, -4},        /* it comes in bursts, as when arrays grow */
      {outer->calls < FEW_STEPS && ratio > FEW_STEPS, -2},
      {comes_first, 1},
      {outer->nodes >= inner->nodes, 1},
      {3 * outer->nodes <= inner->nodes, -1},
      /* Programs seldom do anything in every third step. */
      {outer->time < 0.01 * in->time && outer->nodes < 3 && stages != 3, -2},
      {outer->nodes == 0, -6},
      {is_round(outer->calls) && !is_round(inner->calls), 1},
      {is_round(inner->calls) && !is_round(outer->calls), -2},
      {inner->has_region && inner->costliest_time > 0.8 * in->time, -2},
      {outer->output_time > outer->time / 2, -6},
      {outer->is_named_step, 8},
      {inner->is_named_step, -8},
  };
  int score = score_by_rarer_groups(in, inner, outer);
  for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
    score += signs[i].holds ? signs[i].score : 0;
  }
  return score;
}

/* Whether `more` never gets far without a call of `fewer`, as it would if that were switched off
 * for a while. */
static bool keeps_up(const search *in, const group *fewer, const group *more) {
  double calls_alone = 0;
  for (uint32_t bin = 0; bin < in->series->bins.count; bin++) {
    bool is_called = fewer->costliest->points[bin].calls > 0;
    calls_alone = is_called ? 0 : calls_alone + more->costliest->points[bin].calls;
    if (calls_alone > USUAL_STAGES) {
      return false;
    }
  }
  return true;
}

/* Of two groups with nearly the same calls, one is called again in some steps or skips some. Steps
 * are skipped by a rule, while work is repeated as the data demand. */
static bool is_better_twin(const search *in, const group *fewer, const group *more) {
  if (fewer->is_named_step != more->is_named_step) {
    return fewer->is_named_step;
  }
  if (2 * fewer->nodes >= more->nodes && fewer->time >= 0.05 * more->time &&
      wander_of(in, more, fewer) > 3 && keeps_up(in, fewer, more)) {
    return true;
  }
  if (fewer->nodes != more->nodes) {
    return fewer->nodes > more->nodes;
  }
  return is_round(fewer->calls) && !is_round(more->calls);
}

/* MPI calls and copies count as a loop only where nothing else recurs. */
static const group *busiest_group(const search *in) {
  bool has_own_work = false;
  for (uint32_t i = 0; i < in->count; i++) {
    has_own_work |= in->groups[i].nodes > 0;
  }
  double most = 0;
  for (uint32_t i = 0; i < in->count; i++) {
    most = fmax(most, in->groups[i].nodes > 0 || !has_own_work ? in->groups[i].time : 0);
  }
  for (const group *next = in->groups; next < in->groups + in->count; next++) {
    if ((next->nodes > 0 || !has_own_work) && (next->time >= 0.1 * most || next->is_named_step)) {
      return next;
    }
  }
  return NULL;
}

/* *rival becomes the group that lost by least, if the choice was close. */
static const group *choose_group(const search *in, const group **rival) {
  const group *chosen = busiest_group(in);
  int least_margin = CLOSE_MARGIN;
  for (const group *next = chosen; chosen && ++next < in->groups + in->count;) {
    if (chosen->calls < 1.5 * next->calls) {
      chosen = is_better_twin(in, next, chosen) ? next : chosen;
      continue;
    }
    int score = score_as_outer_loop(in, chosen, next);
    bool moves_out = score >= SCORE_TO_MOVE_OUT;
    int margin = moves_out ? score - SCORE_TO_MOVE_OUT : SCORE_TO_MOVE_OUT - 1 - score;
    if (margin < least_margin) {
      least_margin = margin;
      *rival = moves_out ? chosen : next;
    }
    chosen = moves_out ? next : chosen;
  }
  return chosen;
}

/* Of the group's nodes, what a user would call a step comes before what only goes with one. */
static int suitability(const search *in, const group *chosen, const kp_series_track *track) {
  if (is_named_step(in, track)) {
    return 4;
  }
  if (time_of(in->profile, track->node) < 0.05 * chosen->costliest_time ||
      fabs(kp_calls_of_a_rank(in->profile, track->node) - chosen->calls) >= 1) {
    return 0;
  }
  if (!is_programs_own(in, track) ||
      kp_get(in->profile, KP_NODE_RANKS, track->node) < in->profile->head.ranks) {
    return 1;
  }
  if (track->kind == KP_KIND_REGION) {
    return 3;
  }
  return 2;
}

/* The earliest of the most suitable, since its start is nearest to that of the step. */
static const kp_series_track *choose_node(const search *in, const group *chosen) {
  const kp_series_track *best = NULL;
  for (uint32_t i = 0; i < in->series->track_count; i++) {
    const kp_series_track *track = &in->series->tracks[i];
    if (!may_be_step(in, track) ||
        !are_alike(chosen->calls, kp_calls_of_a_rank(in->profile, track->node))) {
      continue;
    }
    int lead = best ? suitability(in, chosen, track) - suitability(in, chosen, best) : 1;
    if (lead > 0 || (lead == 0 && track->first_call < best->first_call)) {
      best = track;
    }
  }
  return best;
}

/* A region that is called a step and holds most of `outer` is the step, however deep it lies. */
static const kp_series_track *prefer_named_child(const search *in, const kp_series_track *outer) {
  for (uint32_t i = 0; !is_named_step(in, outer) && i < in->series->track_count; i++) {
    const kp_series_track *track = &in->series->tracks[i];
    if (recurs(in, track) && is_named_step(in, track) &&
        kp_node_parent(in->profile, track->node) == outer->node &&
        time_of(in->profile, track->node) > time_of(in->profile, outer->node) / 2) {
      return track;
    }
  }
  return outer;
}

/* Whether `path` is the node's label, after any number of those above it, joined by "/". */
static bool is_called(const kp_profile *profile, uint32_t node, const char *path, size_t length) {
  const char *label = kp_node_label(profile, node);
  size_t own = strlen(label);
  if (node == KP_ROOT || own > length || memcmp(path + length - own, label, own) != 0) {
    return false;
  }
  return own == length ||
         (path[length - own - 1] == '/' &&
          is_called(profile, kp_node_parent(profile, node), path, length - own - 1));
}

kp_main_loop kp_find_main_loop(const kp_run_series *series, const kp_profile *profile,
                               const char *label) {
  if (label) {
    for (uint32_t i = 0; i < series->track_count; i++) {
      const kp_series_track *track = &series->tracks[i];
      if (track->is_whole && kp_calls_of_a_rank(profile, track->node) >= 2 &&
          is_called(profile, track->node, label, strlen(label))) {
        return (kp_main_loop){track, NULL};
      }
    }
    return (kp_main_loop){0};
  }
  search in = {.series = series, .profile = profile};
  measure_loops(&in);
  make_groups(&in);
  const group *rival = NULL;
  const group *chosen = choose_group(&in, &rival);
  const kp_series_track *track = chosen ? choose_node(&in, chosen) : NULL;
  if (!track) {
    return (kp_main_loop){0};
  }
  return (kp_main_loop){prefer_named_child(&in, track), rival ? choose_node(&in, rival) : NULL};
}

kp_line kp_why_no_loop(const kp_profile *profile) {
  kp_line reason = {""};
  kp_label_vote vote = {0};
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_vote_for_label(&vote, kp_node_label(profile, node), time_of(profile, node));
  }
  uint32_t members = 0;
  for (uint32_t node = 1; vote.label && node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    members += kp_differ_only_in_numbers(vote.label, kp_node_label(profile, node));
  }
  if (members >= FEW_STEPS) {
    kp_line_add(&reason,
                "%u labels such as \"%s\" differ only in a number, so each is a path of its own; "
                "if they are the steps, give them one label",
                members, kp_label_short(vote.label, LABEL_WIDTH).text);
  } else {
    kp_line_add(&reason, "none of the costliest paths is called three times or more");
  }
  return reason;
}
