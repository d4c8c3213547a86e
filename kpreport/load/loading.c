#include "kpreport/load/loading.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/model/merge.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"

kp_loading kp_loading_start(const kp_run *run, const kp_load_options *options) {
  kp_loading loading = {.run = run,
                        .wanted = kp_rank_set_new(run->run_ranks),
                        .read = kp_rank_set_new(run->run_ranks)};
  if (options) {
    loading.options = *options;
  }
  loading.options.quiet |= run->silent;
  for (uint32_t rank = 0; rank < run->run_ranks; rank++) {
    if (!loading.options.ranks || kp_rank_set_has(loading.options.ranks, rank)) {
      kp_rank_set_add(&loading.wanted, rank);
    }
  }
  for (size_t i = 0; i < run->rank_count; i++) {
    if (run->sources[i]->committed &&
        kp_rank_set_has(&loading.wanted, run->sources[i]->first_rank)) {
      loading.intact_rank_files++;
    }
  }
  for (size_t i = 0; i < run->troubled_count; i++) {
    kp_loading_note_problem(&loading, run->troubled[i], run->troubled[i]->problem);
  }
  return loading;
}

void kp_loading_free(kp_loading *loading) {
  for (size_t i = 0; i < loading->listed_problems; i++) {
    free(loading->problems[i]);
  }
  kp_rank_set_free(&loading->wanted);
  kp_rank_set_free(&loading->read);
}

/* What a damaged profile has lost would count as 0 in every mean, so it is read only where there is
 * nothing better. */
bool kp_loading_wants(const kp_loading *loading, const kp_source *source) {
  return kp_rank_set_has(&loading->wanted, source->first_rank) &&
         !kp_rank_set_has(&loading->read, source->first_rank) &&
         (source->committed || (loading->intact_rank_files == 0 && !loading->total));
}

void kp_loading_note_problem(kp_loading *loading, const kp_input_file *file, const char *cause) {
  char *text = kp_xasprintf("%s: %s", file->path, cause);
  for (size_t i = 0; i < loading->listed_problems; i++) {
    if (strcmp(loading->problems[i], text) == 0) {
      free(text);
      return;
    }
  }
  if (loading->listed_problems < KP_MAX_LISTED_PROBLEMS) {
    loading->problems[loading->listed_problems++] = text;
  } else {
    loading->further_problems++;
    free(text);
  }
}

kp_profile *kp_loading_transform(const kp_loading *loading, kp_profile *profile) {
  const kp_load_options *options = &loading->options;
  return options->transform ? kp_allocated(options->transform(profile, options->context)) : profile;
}

void kp_loading_add(kp_loading *loading, kp_profile *profile) {
  if (loading->total) {
    kp_check_memory(kp_profile_merge(loading->total, profile));
    kp_profile_free(profile);
  } else {
    loading->total = profile;
  }
}

static void warn_of_bad_file(const kp_loading *loading, const char *message) {
  if (!loading->options.quiet) {
    kp_warn("%s", message);
  }
  if (loading->total) {
    kp_profile_warn(loading->total, "bad-file", message);
  }
}

static void warn_of_missing_ranks(const kp_loading *loading) {
  uint32_t *missing = kp_xcalloc(loading->wanted.count, sizeof *missing);
  size_t count = 0;
  for (uint32_t rank = 0; rank < loading->wanted.size; rank++) {
    if (kp_rank_set_has(&loading->wanted, rank) && !kp_rank_set_has(&loading->read, rank)) {
      missing[count++] = rank;
    }
  }
  char *message =
      kp_xasprintf("%s %s %s missing: the figures cover %u of %u ranks",
                   count == 1 ? "rank" : "ranks", kp_rank_list(missing, count, 100).text,
                   count == 1 ? "is" : "are", loading->read.count, loading->wanted.size);
  if (!loading->options.quiet) {
    kp_warn("%s: %s", loading->run->name, message);
  }
  if (loading->total && !loading->options.may_gain_ranks) {
    kp_profile_warn(loading->total, KP_MISSING_RANKS_CODE, message);
  }
  free(message);
  free(missing);
}

bool kp_loading_conclude(const kp_loading *loading, kp_error *error) {
  size_t warnings = loading->listed_problems;
  if (loading->read.count == 0 && warnings > 0) {
    /* The last problem is that of a file that looked usable, so it becomes the error. */
    kp_error_set(error, "%s", loading->problems[--warnings]);
  } else if (loading->read.count == 0) {
    kp_error_set(error, "%s: --ranks: none of these ranks has a file", loading->run->name);
  }
  for (size_t i = 0; i < warnings; i++) {
    warn_of_bad_file(loading, loading->problems[i]);
  }
  if (loading->further_problems > 0) {
    char *message = kp_xasprintf("%zu more files are damaged", loading->further_problems);
    warn_of_bad_file(loading, message);
    free(message);
  }
  if (loading->read.count > 0 && loading->read.count < loading->wanted.count) {
    warn_of_missing_ranks(loading);
  }
  kp_check_memory(!loading->total || !loading->total->failed);
  return loading->read.count > 0;
}
