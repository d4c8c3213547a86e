#include "kpreport/query/scaling/study.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"

kp_study kp_study_new(void) {
  return (kp_study){.paths = kp_allocated(kp_profile_new(&(kp_head){.ranks = 1}))};
}

void kp_study_free(kp_study *study) {
  for (size_t i = 0; i < study->run_count; i++) {
    free(study->runs[i].source);
    free(study->runs[i].program);
    free(study->runs[i].command);
    free(study->runs[i].figures);
  }
  for (size_t i = 0; i < study->left_out_count; i++) {
    free(study->left_out[i].source);
    free(study->left_out[i].reason);
  }
  free(study->runs);
  free(study->left_out);
  kp_profile_free(study->paths);
}

static double slowest_wall_ns(const kp_profile *profile) {
  kp_stat wall = kp_get_stat(profile, KP_NODE_TIME, KP_ROOT);
  return kp_slowest_ns(&wall, profile->head.ranks);
}

/* A report gives the start in whole microseconds, and the wall time exactly. */
static bool is_same_run(const kp_study_run *run, const kp_profile *profile) {
  return strcmp(run->head.run_id, profile->head.run_id) == 0 &&
         run->head.started / 1000 == profile->head.started / 1000 &&
         run->head.run_ranks == profile->head.run_ranks && run->wall_ns == slowest_wall_ns(profile);
}

/* The caller frees the text. NULL if the run can be used. */
static char *reason_to_leave_out(const kp_study *study, const kp_profile *profile) {
  if (!kp_rank_count_is_known(profile)) {
    return kp_xstrdup("it does not say how many ranks it had");
  }
  if (!kp_run_is_complete(profile)) {
    return kp_xstrdup("the run is incomplete");
  }
  if (!(kp_wall_ns(profile) > 0)) {
    return kp_xstrdup("it has no wall time");
  }
  for (size_t i = 0; i < study->run_count; i++) {
    if (is_same_run(&study->runs[i], profile)) {
      return kp_xasprintf("it is the same run as %s", study->runs[i].source);
    }
  }
  return NULL;
}

/* Self times are worked out here, because some inputs lack them. */
static void keep_figures(kp_study_run *run, kp_profile *paths, const kp_profile *profile) {
  uint32_t *rows = kp_add_nodes(profile, paths);
  uint32_t other_threads = kp_other_threads_node(profile);
  run->node_count = kp_row_count(paths, KP_TABLE_NODES);
  run->figures = kp_xcalloc(run->node_count, sizeof *run->figures);
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    double *figures = run->figures[rows[node]];
    double time = kp_get_mean(profile, KP_NODE_TIME, node);
    figures[KP_STUDY_TIME] += time;
    figures[KP_STUDY_SELF] += time;
    figures[KP_STUDY_GPU_SELF] += kp_get_mean(profile, KP_NODE_GPU_SELF, node);
    figures[KP_STUDY_CALLS] += kp_get_mean(profile, KP_NODE_CALLS, node);
    figures[KP_STUDY_BYTES] += kp_get_mean(profile, KP_NODE_BYTES, node);
    if (node != KP_ROOT && node != other_threads) {
      run->figures[rows[kp_node_parent(profile, node)]][KP_STUDY_SELF] -= time;
    }
  }
  free(rows);
}

static int compare_runs(const void *a, const void *b) {
  const kp_study_run *first = a;
  const kp_study_run *second = b;
  if (first->head.run_ranks != second->head.run_ranks) {
    return KP_LARGER_FIRST(second->head.run_ranks, first->head.run_ranks);
  }
  return KP_LARGER_FIRST(second->wall_ns, first->wall_ns);
}

void kp_study_add(kp_study *study, const kp_profile *profile, const char *source) {
  char *reason = reason_to_leave_out(study, profile);
  if (reason) {
    study->left_out = kp_xgrow(study->left_out, study->left_out_count, sizeof *study->left_out);
    study->left_out[study->left_out_count++] = (kp_left_out_run){kp_xstrdup(source), reason};
    return;
  }
  kp_study_run run = {.source = kp_xstrdup(source),
                      .program = kp_xstrdup(kp_get_text(profile, KP_RUN_PROGRAM, 0)),
                      .command = kp_xstrdup(kp_get_text(profile, KP_RUN_COMMAND, 0)),
                      .timing = (kp_timing)kp_get(profile, KP_RUN_TIMING, 0),
                      .head = profile->head,
                      .wall_ns = slowest_wall_ns(profile),
                      .efficiency = kp_efficiency_of(profile)};
  keep_figures(&run, study->paths, profile);
  study->runs = kp_xgrow(study->runs, study->run_count, sizeof run);
  study->runs[study->run_count++] = run;
  qsort(study->runs, study->run_count, sizeof run, compare_runs);
}

size_t kp_study_repeats(const kp_study *study, size_t first) {
  size_t end = first;
  while (end < study->run_count &&
         study->runs[end].head.run_ranks == study->runs[first].head.run_ranks) {
    end++;
  }
  return end - first;
}
