/* Chooses between a run's rank files and merged files, reads them, and says what was wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/loading.h"
#include "kpreport/read/kokkos_tools/old_format.h"

enum { MAX_PROBLEMS = sizeof((kp_loading *)0)->problems / sizeof(char *) };

void kp_loading_note(kp_loading *loading, const kp_input_file *file, const char *cause) {
  char text[4096];
  snprintf(text, sizeof text, "%s: %s", file->path, cause);
  size_t held = loading->problem_count < MAX_PROBLEMS ? loading->problem_count : MAX_PROBLEMS;
  for (size_t i = 0; i < held; i++) {
    if (strcmp(loading->problems[i], text) == 0) {
      return;
    }
  }
  if (held == MAX_PROBLEMS || (loading->problems[held] = strdup(text))) {
    loading->problem_count++;
  }
}

kp_profile *kp_loading_transform(const kp_loading *loading, kp_profile *profile, kp_error *error) {
  const kp_load_options *options = &loading->options;
  profile = options->transform ? options->transform(profile, options->context) : profile;
  if (!profile) {
    kp_error_set(error, "%s: out of memory", loading->run->name);
  }
  return profile;
}

static uint32_t intact_rank_files(const kp_run *run, const kp_rank_set *wanted) {
  uint32_t count = 0;
  for (size_t i = 0; i < run->rank_count; i++) {
    count += run->sources[i]->committed &&
             (!wanted || kp_rank_set_has(wanted, run->sources[i]->first_rank));
  }
  return count;
}

/* The merged.kpt of a one-rank run may be that rank's own profile. */
static bool merged_is_one_rank(const kp_run *run) {
  return run->run_ranks == 1 && run->count > run->rank_count &&
         !run->sources[run->rank_count]->merged;
}

bool kp_run_has_ranks(const kp_run *run) {
  return run->count == run->rank_count || merged_is_one_rank(run) ||
         (run->rank_count > 0 && intact_rank_files(run, NULL) == run->run_ranks);
}

static bool needs_rank_files(const kp_loading *loading, const char *what) {
  const kp_run *run = loading->run;
  return KP_FAIL(loading->error, "%s: %s needs the run's rank files, and this is %s", run->name,
                 what,
                 run->format == KP_FORMAT_KPT      ? "a merged file (KPMPI_FILES=all keeps them)"
                 : run->format == KP_FORMAT_REPORT ? "a JSON report"
                                                   : "another tool's summary of all ranks");
}

static bool begin(kp_loading *loading, const kp_run *run, const kp_load_options *options,
                  kp_error *error) {
  *loading = (kp_loading){.run = run, .error = error};
  loading->options = options ? *options : loading->options;
  loading->options.quiet |= run->silent;
  if (run->conflict) {
    return KP_FAIL(error, "%s", run->conflict);
  }
  if (loading->options.ranks && run->rank_count == 0 && !merged_is_one_rank(run)) {
    return needs_rank_files(loading, "--ranks");
  }
  for (size_t i = 0; i < run->troubled_count; i++) {
    kp_loading_note(loading, run->troubled[i], run->troubled[i]->problem);
  }
  bool ok = kp_rank_set_init(&loading->read, run->run_ranks, error) &&
            kp_rank_set_init(&loading->wanted, run->run_ranks, error) &&
            kp_rank_set_parse(&loading->wanted, loading->options.ranks, error);
  loading->has_intact_ranks = ok && intact_rank_files(run, &loading->wanted) > 0;
  return ok;
}

static void warn(const kp_loading *loading, const char *code, const char *message) {
  if (!loading->options.quiet) {
    kp_warn("%s", message);
  }
  if (loading->total) {
    kp_profile_warn(loading->total, code, message);
  }
}

static void warn_of_missing_ranks(const kp_loading *loading) {
  kp_buffer missing = {0};
  bool ok = true;
  for (uint32_t rank = 0; ok && rank < loading->wanted.size; rank++) {
    if (kp_rank_set_has(&loading->wanted, rank) && !kp_rank_set_has(&loading->read, rank)) {
      ok = kp_buffer_append(&missing, &rank, sizeof rank);
    }
  }
  size_t count = missing.size / sizeof(uint32_t);
  char message[sizeof(kp_line) + 128];
  snprintf(message, sizeof message, "%s %s %s missing: the figures cover %u of %u ranks",
           count == 1 ? "rank" : "ranks", kp_rank_list((uint32_t *)missing.data, count, 100).text,
           count == 1 ? "is" : "are", loading->read.count, loading->wanted.size);
  free(missing.data);
  if (!loading->options.quiet) {
    kp_warn("%s: %s", loading->run->name, message);
  }
  if (loading->total && !loading->options.may_gain_ranks) {
    kp_profile_warn(loading->total, KP_MISSING_RANKS_CODE, message);
  }
}

/* With nothing read, the last problem is the error: it is that of a file that looked usable. */
static bool report(kp_loading *loading) {
  size_t held = loading->problem_count < MAX_PROBLEMS ? loading->problem_count : MAX_PROBLEMS;
  bool any = loading->read.count > 0;
  for (size_t i = 0; i + !any < held; i++) {
    warn(loading, "bad-file", loading->problems[i]);
  }
  if (loading->problem_count > held) {
    char message[64];
    snprintf(message, sizeof message, "%zu more files are damaged", loading->problem_count - held);
    warn(loading, "bad-file", message);
  }
  if (!any) {
    return held ? KP_FAIL(loading->error, "%s", loading->problems[held - 1])
                : KP_FAIL(loading->error, "%s: --ranks: none of these ranks has a file",
                          loading->run->name);
  }
  if (loading->read.count < loading->wanted.count) {
    warn_of_missing_ranks(loading);
  }
  return !loading->total || !loading->total->failed || KP_FAIL(loading->error, "out of memory");
}

static bool end(kp_loading *loading, bool ok) {
  ok = ok && report(loading);
  for (size_t i = 0; i < MAX_PROBLEMS; i++) {
    free(loading->problems[i]);
  }
  kp_rank_set_free(&loading->wanted);
  kp_rank_set_free(&loading->read);
  return ok;
}

/* Marks the profile's ranks as read, unless one of them already is. */
static bool claim_ranks(kp_loading *loading, const kp_source *source, const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  uint32_t known = 0;
  for (uint32_t row = 0; row < count; row++) {
    known += kp_rank_set_has(&loading->read, kp_row_key(profile, KP_TABLE_RANKS, row).tag);
  }
  if (known > 0 && known < count) {
    kp_loading_note(loading, source->file,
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

static bool add_merged_files(kp_loading *loading, bool committed) {
  const kp_run *run = loading->run;
  for (size_t i = run->rank_count; i < run->count && loading->read.count < run->run_ranks; i++) {
    if (run->sources[i]->committed != committed || (!committed && loading->total)) {
      continue;
    }
    kp_bytes bytes;
    kp_entry entry;
    kp_error cause;
    kp_profile *profile = kp_source_read(run, run->sources[i], NULL, &bytes, &entry, &cause);
    kp_bytes_free(&bytes);
    if (!profile) {
      kp_loading_note(loading, run->sources[i]->file, cause.text);
    } else if (!claim_ranks(loading, run->sources[i], profile)) {
      kp_profile_free(profile);
    } else if (!(profile = kp_loading_transform(loading, profile, loading->error)) ||
               !kp_absorb(&loading->total, profile)) {
      return KP_FAIL(loading->error, "%s: out of memory", run->name);
    }
  }
  return true;
}

static bool load_sources(kp_loading *loading) {
  const kp_run *run = loading->run;
  bool has_merged = run->count > run->rank_count;
  if (loading->options.ranks && !merged_is_one_rank(run)) {
    return kp_merge_rank_files(loading);
  }
  if (!has_merged || intact_rank_files(run, &loading->wanted) == loading->wanted.count) {
    bool ok = kp_merge_rank_files(loading);
    if (!ok || !has_merged || loading->read.count == loading->wanted.count) {
      return ok;
    }
    kp_profile_free(loading->total);
    loading->total = NULL;
    kp_rank_set_free(&loading->read);
    if (!kp_rank_set_init(&loading->read, run->run_ranks, loading->error)) {
      return false;
    }
  }
  return add_merged_files(loading, true) && kp_merge_rank_files(loading) &&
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

/* One file that sums up all ranks. */
static kp_profile *load_summary(const kp_run *run, const kp_load_options *options,
                                kp_error *error) {
  kp_loading loading;
  kp_bytes bytes = {0};
  kp_entry entry;
  kp_error cause;
  kp_profile *profile = NULL;
  if (begin(&loading, run, options, error) &&
      !(profile = kp_source_read(run, run->sources[0], NULL, &bytes, &entry, &cause))) {
    kp_error_set(error, "%s: %s", run->name, cause.text);
  }
  kp_bytes_free(&bytes);
  if (profile && !loading.options.quiet) {
    print_reader_warnings(run, profile);
  }
  profile = profile ? kp_loading_transform(&loading, profile, error) : NULL;
  end(&loading, false);
  return profile;
}

kp_profile *kp_run_load(const kp_run *run, const kp_load_options *options, kp_error *error) {
  if (run->format != KP_FORMAT_KPT && !kp_format_is_timer(run->format)) {
    return load_summary(run, options, error);
  }
  kp_loading loading;
  if (!end(&loading, begin(&loading, run, options, error) && load_sources(&loading))) {
    kp_profile_free(loading.total);
    return NULL;
  }
  return loading.total;
}

static bool visit_source(kp_loading *loading, const kp_source *source,
                         bool (*visit)(const kp_rank_visit *, void *, kp_error *), void *context) {
  kp_bytes bytes;
  kp_entry entry;
  kp_error cause;
  kp_profile *profile = kp_source_read(loading->run, source, NULL, &bytes, &entry, &cause);
  bool ok = true;
  if (profile) {
    kp_rank_set_add(&loading->read, source->first_rank);
    profile = kp_loading_transform(loading, profile, loading->error);
    kp_rank_visit rank = {profile,    source->file->path, bytes.data,
                          bytes.size, bytes.mapped > 0,   &entry};
    ok = profile && visit(&rank, context, loading->error);
  } else {
    kp_loading_note(loading, source->file, cause.text);
  }
  kp_profile_free(profile);
  kp_bytes_free(&bytes);
  return ok;
}

bool kp_run_each_rank(const kp_run *run, const kp_load_options *options,
                      bool (*visit)(const kp_rank_visit *rank, void *context, kp_error *error),
                      void *context, kp_error *error) {
  kp_loading loading;
  size_t count = run->rank_count ? run->rank_count : merged_is_one_rank(run);
  bool ok = begin(&loading, run, options, error) &&
            (count > 0 || needs_rank_files(&loading, "this command"));
  for (size_t i = 0; ok && i < count; i++) {
    ok = !kp_loading_wants(&loading, run->sources[i]) ||
         visit_source(&loading, run->sources[i], visit, context);
  }
  return end(&loading, ok);
}
