/* Looks into each file to see which runs and ranks it holds. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kpreport/cli/messages.h"
#include "kpreport/input/document.h"
#include "kpreport/input/workers.h"

#define DEFAULT_PATH "kpmpi-out"

enum { MAX_STRAY_WARNINGS = 10 };

typedef struct {
  kp_catalog *catalog;
  kp_buffer sources;
  pthread_mutex_t lock;
  bool failed;
} survey;

static void add_source(survey *all, const kp_input_file *file, const kp_entry *entry) {
  const kp_head *head = &entry->head;
  kp_string_table *ids = &all->catalog->run_ids;
  pthread_mutex_lock(&all->lock);
  uint32_t id = kp_strings_intern(ids, kp_string_key(head->run_id, strlen(head->run_id)));
  kp_source source = {.file = file,
                      .run_id = id == KP_NONE ? "" : ids->items[id].text,
                      .origin = entry->origin,
                      .started = head->started,
                      .digest = entry->digest,
                      .begin = entry->begin,
                      .end = entry->end,
                      .run_ranks = head->run_ranks,
                      .ranks = head->ranks,
                      .first_rank = head->first_rank,
                      .merged = head->merged,
                      .committed = entry->committed};
  all->failed |= id == KP_NONE || !kp_buffer_append(&all->sources, &source, sizeof source);
  pthread_mutex_unlock(&all->lock);
}

static bool survey_kpt(survey *all, kp_input_file *file, const kp_bytes *bytes, kp_error *problem) {
  kp_contents contents;
  bool whole = kp_scan_file(bytes->data, bytes->size, bytes->mapped > 0, &contents, problem);
  if (whole) {
    file->format = KP_FORMAT_KPT;
    for (size_t i = 0; i < contents.count; i++) {
      add_source(all, file, &contents.entries[i]);
    }
    whole = !contents.damage[0] || KP_FAIL(problem, "%s", contents.damage);
  }
  kp_contents_free(&contents);
  return whole;
}

static bool is_named_kpt(const kp_input_file *file) {
  const char *name = strrchr(file->path, '/');
  return strstr(name ? name : file->path, ".kpt") != NULL;
}

/* A document that does not say when its run started is ordered by when it was written. */
static bool survey_content(survey *all, kp_input_file *file, kp_bytes *bytes, kp_error *problem) {
  if (kp_chunk_is_near(bytes->data, bytes->size)) {
    return survey_kpt(all, file, bytes, problem);
  }
  kp_entry whole = {.head = {.ranks = 1}, .end = bytes->size, .committed = true};
  file->format = kp_document_format(bytes, &whole.head.started, problem);
  if (file->format == KP_FORMAT_NONE) {
    return is_named_kpt(file) && survey_kpt(all, file, bytes, problem);
  }
  whole.head.started = whole.head.started ? whole.head.started : bytes->modified;
  whole.head.merged = !kp_format_is_timer(file->format);
  add_source(all, file, &whole);
  return true;
}

static void survey_file(void *context, size_t index) {
  survey *all = context;
  kp_input_file *file = &all->catalog->files[index];
  kp_bytes bytes;
  kp_error problem;
  bool whole = kp_input_open(file, &bytes, &problem);
  file->stamp = bytes.stamp;
  whole = whole && survey_content(all, file, &bytes, &problem);
  file->problem = whole ? NULL : strdup(problem.text);
  if (file->format != KP_FORMAT_NONE && !bytes.stamp && (file->kept = malloc(sizeof bytes))) {
    *file->kept = bytes;
  } else {
    kp_bytes_free(&bytes);
  }
}

static bool survey_files(kp_catalog *catalog) {
  survey all = {.catalog = catalog, .lock = PTHREAD_MUTEX_INITIALIZER};
  kp_run_jobs(catalog->silent ? NULL : "finding runs", catalog->file_count, survey_file, &all);
  catalog->sources = (kp_source *)all.sources.data;
  catalog->source_count = all.sources.size / sizeof *catalog->sources;
  return !all.failed;
}

static bool run_takes_file(const kp_run *run, const kp_input_file *file) {
  if (run->format != KP_FORMAT_KPT || (file->format == KP_FORMAT_NONE && !is_named_kpt(file))) {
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
      const kp_input_file **files =
          realloc(run->troubled, (run->troubled_count + 1) * sizeof(const kp_input_file *));
      if (files) {
        run->troubled = files;
        files[run->troubled_count++] = file;
        taken++;
      }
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
  return list->count > 0 || KP_FAIL(error, "out of memory");
}

static bool find_runs(const char *const *paths, size_t count, bool silent, kp_run_list *list,
                      kp_error *error) {
  static const char *const default_paths[] = {DEFAULT_PATH};
  struct stat status;
  *list = (kp_run_list){0};
  if (count == 0 && stat(DEFAULT_PATH, &status) != 0) {
    return KP_FAIL(error, "no folder " DEFAULT_PATH " here: give the path of a run, or make one "
                          "with 'kpreport run -- PROGRAM'");
  }
  list->catalog = calloc(1, sizeof *list->catalog);
  if (!list->catalog) {
    return KP_FAIL(error, "out of memory");
  }
  list->catalog->silent = silent;
  bool ok = kp_list_files(list->catalog, count ? paths : default_paths, count ? count : 1, error) &&
            ((survey_files(list->catalog) && kp_group_runs(list->catalog, list)) ||
             KP_FAIL(error, "out of memory")) &&
            report_problems(list, error);
  if (!ok) {
    kp_run_list_free(list);
  }
  return ok;
}

bool kp_find_runs(const char *const *paths, size_t count, kp_run_list *list, kp_error *error) {
  return find_runs(paths, count, false, list, error);
}

bool kp_find_runs_silently(const char *const *paths, size_t count, kp_run_list *list,
                           kp_error *error) {
  return find_runs(paths, count, true, list, error);
}

static void free_catalog(kp_catalog *catalog) {
  for (size_t i = 0; i < catalog->file_count; i++) {
    kp_input_file *file = &catalog->files[i];
    if (file->kept) {
      kp_bytes_free(file->kept);
    }
    free(file->kept);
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

bool kp_run_is_kpt(const kp_run *run) { return run->format == KP_FORMAT_KPT; }
