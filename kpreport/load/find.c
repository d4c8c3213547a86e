/* From PATHs to a list of runs, and what is said about the files that belong to none. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/run.h"

enum { MAX_STRAY_WARNINGS = 10 };

typedef enum { ALL_RUNS, NEWEST, NEWEST_SILENTLY } find_purpose;

static bool run_takes_file(const kp_run *run, const kp_input_file *file) {
  if (run->format != KP_FORMAT_KPT || (file->format == KP_FORMAT_NONE && !kp_is_named_kpt(file))) {
    return false;
  }
  for (size_t i = 0; i < run->count; i++) {
    const kp_input_file *own = run->sources[i]->file;
    if (own->folder == file->folder || (own->named && file->named)) {
      return true;
    }
  }
  return false;
}

/* An unreadable .kpt file cannot say whose it is, so it is held against the runs beside it. Returns
 * how many runs took it. */
static size_t attach_problem(kp_run_list *list, const kp_input_file *file) {
  size_t taken = 0;
  for (size_t i = 0; i < list->count; i++) {
    kp_run *run = list->runs[i];
    if (run_takes_file(run, file)) {
      run->troubled = kp_xgrow(run->troubled, run->troubled_count, sizeof(const kp_input_file *));
      run->troubled[run->troubled_count++] = file;
      taken++;
    }
  }
  return taken;
}

/* One bad rank file among good ones is a warning. Any other file that was asked for by name has to
 * be usable. */
static bool report_problems(kp_run_list *list, kp_error *error) {
  const kp_catalog *catalog = list->catalog;
  const kp_input_file *fatal = NULL;
  size_t strays = 0;
  for (size_t i = 0; i < catalog->file_count; i++) {
    const kp_input_file *file = &catalog->files[i];
    if (!file->problem || attach_problem(list, file) > 0) {
      continue;
    }
    if (!fatal && (file->named || list->count == 0)) {
      fatal = file;
    } else if (!catalog->silent && strays++ < MAX_STRAY_WARNINGS) {
      kp_warn("%s: %s", file->path, file->problem);
    }
  }
  if (strays > MAX_STRAY_WARNINGS) {
    kp_warn("%zu more files cannot be read", strays - MAX_STRAY_WARNINGS);
  }
  if (fatal) {
    return KP_FAIL(error, "%s: %s", fatal->path, fatal->problem);
  }
  if (list->count == 0) {
    return KP_FAIL(error, "%s: it holds no profile", catalog->files[0].path);
  }
  return true;
}

const char *kp_output_folder(void) {
  const char *chosen = getenv("KPMPI_OUTPUT");
  return chosen && chosen[0] ? chosen : "kpmpi-out";
}

static bool find_runs(const char *const *paths, size_t count, find_purpose purpose,
                      kp_run_list *list, kp_error *error) {
  const char *const default_paths[] = {kp_output_folder()};
  struct stat status;
  *list = (kp_run_list){0};
  if (count == 0 && stat(default_paths[0], &status) != 0) {
    return KP_FAIL(
        error,
        "no folder %s here: give the path of a run, or make one with 'kpreport run -- PROGRAM'",
        default_paths[0]);
  }
  list->catalog = kp_xcalloc(1, sizeof *list->catalog);
  list->catalog->silent = purpose == NEWEST_SILENTLY;
  bool ok = kp_list_files(list->catalog, count ? paths : default_paths, count ? count : 1, error);
  if (ok) {
    kp_survey_files(list->catalog, purpose != ALL_RUNS);
    kp_group_runs(list->catalog, list);
    ok = report_problems(list, error);
  }
  if (!ok) {
    kp_run_list_free(list);
  }
  return ok;
}

bool kp_find_runs(const char *const *paths, size_t count, kp_run_list *list, kp_error *error) {
  return find_runs(paths, count, ALL_RUNS, list, error);
}

bool kp_find_newest(const char *const *paths, size_t count, kp_run_list *list, kp_error *error) {
  return find_runs(paths, count, NEWEST, list, error);
}

bool kp_find_newest_silently(const char *const *paths, size_t count, kp_run_list *list,
                             kp_error *error) {
  return find_runs(paths, count, NEWEST_SILENTLY, list, error);
}

static void free_catalog(kp_catalog *catalog) {
  for (size_t i = 0; i < catalog->file_count; i++) {
    kp_input_file *file = &catalog->files[i];
    kp_bytes_free(&file->kept);
    free(file->path);
    free(file->problem);
  }
  free(catalog->files);
  free(catalog->sources);
  kp_strings_free(&catalog->run_ids);
  free(catalog);
}

void kp_run_list_free(kp_run_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    kp_run *run = list->runs[i];
    free(run->name);
    free(run->conflict);
    free(run->sources);
    free(run->troubled);
    free(run);
  }
  free(list->runs);
  if (list->catalog) {
    free_catalog(list->catalog);
  }
  *list = (kp_run_list){0};
}

const char *kp_run_name(const kp_run *run) { return run->name; }

uint32_t kp_run_size(const kp_run *run) { return run->run_ranks; }

bool kp_run_is_kpt(const kp_run *run) { return run->format == KP_FORMAT_KPT; }
