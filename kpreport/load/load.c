/* Chooses between a run's rank files and merged files, and reads them. */
#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/merge_ranks.h"
#include "kpreport/load/waits.h"
#include "kpreport/read/kokkos_tools/old_format.h"

static bool has_merged_file(const kp_run *run) { return run->count > run->rank_count; }

/* The merged.kpt of a one-rank run may be that rank's own profile. */
static bool merged_is_one_rank(const kp_run *run) {
  return run->run_ranks == 1 && has_merged_file(run) && !run->sources[run->rank_count]->merged;
}

bool kp_run_has_ranks(const kp_run *run) {
  uint32_t intact = 0;
  for (size_t i = 0; i < run->rank_count; i++) {
    intact += run->sources[i]->committed;
  }
  return !has_merged_file(run) || merged_is_one_rank(run) ||
         (intact > 0 && intact >= run->sources[run->rank_count]->ranks);
}

/* `needs_ranks` names what cannot do without single ranks, or is NULL. */
static bool check_readable(const kp_run *run, const char *needs_ranks, kp_error *error) {
  if (run->conflict) {
    return KP_FAIL(error, "%s", run->conflict);
  }
  if (!needs_ranks || run->rank_count > 0 || merged_is_one_rank(run)) {
    return true;
  }
  const char *content = "another tool's summary of all ranks";
  if (run->format == KP_FORMAT_KPT) {
    content = "a merged file (KPMPI_FILES=all keeps them)";
  } else if (run->format == KP_FORMAT_REPORT) {
    content = "a JSON report";
  }
  return KP_FAIL(error, "%s: %s needs the run's rank files, and this is %s", run->name, needs_ranks,
                 content);
}

static kp_profile *read_profile(const kp_run *run, const kp_source *source, kp_error *cause) {
  kp_bytes bytes;
  kp_entry entry;
  kp_profile *profile = kp_source_read(run, source, NULL, &bytes, &entry, cause);
  kp_bytes_free(&bytes);
  return profile;
}

/* Where only some ranks use Kokkos, the merged file says which, and no other is missing. Returns
 * whether that is so. */
static bool expect_only_profiled_ranks(kp_loading *loading) {
  const kp_run *run = loading->run;
  const kp_source *merged = has_merged_file(run) ? run->sources[run->rank_count] : NULL;
  if (!merged || !merged->committed || merged->ranks == run->run_ranks ||
      run->count > run->rank_count + 1) {
    return false;
  }
  kp_error cause;
  kp_profile *profile = read_profile(run, merged, &cause);
  bool has_some_ranks = profile && (kp_run_has_flag(profile, KP_RUN_SOME_RANKS) ||
                                    kp_run_has_warning(profile, KP_SOME_RANKS_CODE));
  if (has_some_ranks) {
    kp_rank_set expected = kp_rank_set_new(run->run_ranks);
    uint32_t rows = kp_row_count(profile, KP_TABLE_RANKS);
    for (size_t i = 0; i < rows + run->rank_count; i++) {
      uint32_t rank = i < rows ? kp_row_key(profile, KP_TABLE_RANKS, (uint32_t)i).tag
                               : run->sources[i - rows]->first_rank;
      if (kp_rank_set_has(&loading->wanted, rank)) {
        kp_rank_set_add(&expected, rank);
      }
    }
    kp_rank_set_free(&loading->wanted);
    loading->wanted = expected;
  }
  kp_profile_free(profile);
  return has_some_ranks;
}

/* A rank that dies or works on after merged.kpt was written leaves a file of its own beside it. */
static void mark_ranks_that_went_on(kp_loading *loading) {
  const kp_run *run = loading->run;
  for (size_t i = 0; loading->total && i < run->rank_count; i++) {
    kp_error cause;
    uint32_t row = kp_rank_row(loading->total, run->sources[i]->first_rank);
    kp_profile *own = row == KP_NONE ? NULL : read_profile(run, run->sources[i], &cause);
    uint64_t state = own ? kp_get(own, KP_RANK_STATE, 0) : KP_STATE_COMPLETE;
    bool was_cut_short = state > KP_STATE_CHECKPOINT && state != KP_STATE_DAMAGED;
    bool ended_later = own && state == KP_STATE_COMPLETE &&
                       kp_run_has_flag(loading->total, KP_RUN_BEFORE_EXIT) &&
                       !kp_run_has_flag(own, KP_RUN_BEFORE_EXIT);
    if ((was_cut_short || ended_later) &&
        kp_get(loading->total, KP_RANK_STATE, row) == KP_STATE_COMPLETE) {
      kp_put(loading->total, KP_RANK_STATE, row, state);
      kp_profile_warn(loading->total, "work-after-merge",
                      "some ranks went on after merged.kpt was written; --ranks shows "
                      "all that they did");
    }
    kp_profile_free(own);
  }
}

/* Marks the profile's ranks as read, unless one of them already is. */
static bool claim_ranks(kp_loading *loading, const kp_source *source, const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  uint32_t known = 0;
  for (uint32_t row = 0; row < count; row++) {
    known += kp_rank_set_has(&loading->read, kp_row_key(profile, KP_TABLE_RANKS, row).tag);
  }
  if (known > 0 && known < count) {
    kp_loading_note_problem(loading, source->file,
                            "left out, since another merged file holds some of its ranks");
  }
  bool whole = source->ranks == source->run_ranks;
  if (known > 0 || (loading->total && (whole || count < source->ranks))) {
    return false;
  }
  for (uint32_t row = 0; row < (whole ? source->ranks : count); row++) {
    kp_rank_set_add(&loading->read, whole ? row : kp_row_key(profile, KP_TABLE_RANKS, row).tag);
  }
  return true;
}

/* Adds the intact merged files, or else the first damaged one if nothing has been read. */
static void add_merged_files(kp_loading *loading, bool intact) {
  const kp_run *run = loading->run;
  for (size_t i = run->rank_count; i < run->count && loading->read.count < run->run_ranks; i++) {
    if (run->sources[i]->committed != intact || (!intact && loading->total)) {
      continue;
    }
    kp_error cause;
    kp_profile *profile = read_profile(run, run->sources[i], &cause);
    if (!profile) {
      kp_loading_note_problem(loading, run->sources[i]->file, cause.text);
    } else if (claim_ranks(loading, run->sources[i], profile)) {
      kp_loading_add(loading, kp_loading_transform(loading, profile));
    } else {
      kp_profile_free(profile);
    }
  }
}

static void load_sources(kp_loading *loading) {
  const kp_run *run = loading->run;
  if (!has_merged_file(run) || (loading->options.ranks && !merged_is_one_rank(run))) {
    kp_merge_rank_files(loading);
    return;
  }
  if (loading->intact_rank_files == loading->wanted.count) {
    kp_merge_rank_files(loading);
    if (loading->read.count == loading->wanted.count) {
      return;
    }
    /* A rank file did not decode, so start again from the merged file. */
    kp_profile_free(loading->total);
    loading->total = NULL;
    kp_rank_set_free(&loading->read);
    loading->read = kp_rank_set_new(run->run_ranks);
  }
  add_merged_files(loading, true);
  mark_ranks_that_went_on(loading);
  kp_merge_rank_files(loading);
  add_merged_files(loading, false);
}

static void print_reader_warnings(const kp_run *run, const kp_profile *profile) {
  uint32_t code = kp_text_find(profile, KP_READER_WARNING_CODE);
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_WARNINGS); row++) {
    if (kp_row_key(profile, KP_TABLE_WARNINGS, row).tag == code) {
      kp_warn("%s: %s", run->name, kp_row_label(profile, KP_TABLE_WARNINGS, row));
    }
  }
}

/* For a run that is one report or log. */
static bool load_document(kp_loading *loading, kp_error *error) {
  const kp_run *run = loading->run;
  kp_error cause;
  kp_profile *profile = read_profile(run, run->sources[0], &cause);
  if (!profile) {
    return KP_FAIL(error, "%s: %s", run->name, cause.text);
  }
  if (!loading->options.quiet) {
    print_reader_warnings(run, profile);
  }
  loading->total = kp_loading_transform(loading, profile);
  return true;
}

kp_profile *kp_run_load(const kp_run *run, const kp_load_options *options, kp_error *error) {
  if (!check_readable(run, options && options->ranks ? "--ranks" : NULL, error)) {
    return NULL;
  }
  kp_loading loading = kp_loading_start(run, options);
  bool ok = false;
  if (run->format == KP_FORMAT_KPT || run->sources[0]->file->is_one_rank) {
    bool has_some_ranks = expect_only_profiled_ranks(&loading);
    load_sources(&loading);
    if (has_some_ranks && loading.total && !loading.options.ranks &&
        !kp_run_has_warning(loading.total, KP_SOME_RANKS_CODE)) {
      kp_profile_warn(loading.total, KP_SOME_RANKS_CODE, KP_SOME_RANKS_MESSAGE);
    }
    ok = kp_loading_conclude(&loading, error);
  } else {
    ok = load_document(&loading, error);
  }
  kp_loading_free(&loading);
  if (!ok) {
    kp_profile_free(loading.total);
    return NULL;
  }
  kp_load_waits(run, &loading.options, loading.options.removes_nodes, loading.total);
  return loading.total;
}

bool kp_run_each_rank(const kp_run *run, const kp_load_options *options,
                      bool (*visit)(const kp_rank_visit *rank, void *context, kp_error *error),
                      void *context, kp_error *error) {
  if (!check_readable(run, options && options->ranks ? "--ranks" : "this command", error)) {
    return false;
  }
  kp_loading loading = kp_loading_start(run, options);
  expect_only_profiled_ranks(&loading);
  size_t count = run->rank_count > 0 ? run->rank_count : 1; /* or the merged file of one rank */
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    const kp_source *source = run->sources[i];
    if (!kp_loading_wants(&loading, source)) {
      continue;
    }
    kp_bytes bytes;
    kp_entry entry;
    kp_error cause;
    kp_profile *profile = kp_source_read(run, source, NULL, &bytes, &entry, &cause);
    if (profile) {
      kp_rank_set_add(&loading.read, source->first_rank);
      profile = kp_loading_transform(&loading, profile);
      kp_rank_visit rank = {profile,    source->file->path, bytes.data,
                            bytes.size, bytes.mapped > 0,   &entry};
      ok = visit(&rank, context, error);
    } else {
      kp_loading_note_problem(&loading, source->file, cause.text);
    }
    kp_profile_free(profile);
    kp_bytes_free(&bytes);
  }
  ok = ok && kp_loading_conclude(&loading, error);
  kp_loading_free(&loading);
  return ok;
}
