/* Looks into each file to see which runs and ranks it holds. */
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/buffer.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/workers.h"
#include "kpreport/load/run.h"

#define CLOSE_STARTS_NS 10000000000U

typedef struct {
  kp_catalog *catalog;
  kp_input_file **queue;
  kp_buffer sources;
  pthread_mutex_t lock;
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
  bool added = id != KP_NONE && kp_buffer_append(&all->sources, &source, sizeof source);
  pthread_mutex_unlock(&all->lock);
  kp_check_memory(added);
}

static bool survey_kpt(survey *all, kp_input_file *file, const kp_bytes *bytes, kp_error *problem) {
  kp_contents contents;
  bool whole = kp_scan(bytes->data, bytes->size, bytes->mapped > 0, &contents, problem);
  if (whole) {
    file->format = KP_FORMAT_KPT;
    for (size_t i = 0; i < contents.count; i++) {
      add_source(all, file, &contents.entries[i]);
    }
    if (contents.damage[0]) {
      whole = KP_FAIL(problem, "%s", contents.damage);
    }
  }
  free(contents.entries);
  return whole;
}

bool kp_is_named_kpt(const kp_input_file *file) {
  const char *name = strrchr(file->path, '/');
  return strstr(name ? name : file->path, ".kpt") != NULL;
}

/* A document that does not say when its run started is ordered by when it was written. */
static bool survey_content(survey *all, kp_input_file *file, kp_bytes *bytes, kp_error *problem) {
  if (kp_chunk_is_near(bytes->data, bytes->size)) {
    return survey_kpt(all, file, bytes, problem);
  }
  kp_document document;
  if (!kp_document_identify(bytes, file->path, &document, problem)) {
    /* For a file that is named as one, why it is no .kpt file is the better message. */
    return kp_is_named_kpt(file) && survey_kpt(all, file, bytes, problem);
  }
  file->format = document.format;
  file->is_one_rank = document.is_one_rank;
  file->stated_rank = document.stated_rank;
  kp_head head = {.started = document.started ? document.started : bytes->modified,
                  .ranks = 1,
                  .merged = !document.is_one_rank};
  add_source(all, file, &(kp_entry){.head = head, .end = bytes->size, .committed = true});
  return true;
}

static void survey_file(void *context, size_t index) {
  survey *all = context;
  kp_input_file *file = all->queue[index];
  kp_bytes bytes;
  kp_error problem;
  if (!kp_input_open(file, &bytes, &problem) || !survey_content(all, file, &bytes, &problem)) {
    file->problem = kp_xstrdup(problem.text);
  }
  file->surveyed = true;
  file->stamp = bytes.stamp;
  if (file->format != KP_FORMAT_NONE && !bytes.stamp) {
    file->kept = bytes;
  } else {
    kp_bytes_free(&bytes);
  }
}

/* Surveys the files that are not yet, and that `wanted` picks. */
static void survey_files(survey *all, bool (*wanted)(const survey *all, size_t index)) {
  kp_catalog *catalog = all->catalog;
  size_t count = 0;
  for (size_t i = 0; i < catalog->file_count; i++) {
    if (!catalog->files[i].surveyed && (!wanted || wanted(all, i))) {
      all->queue[count++] = &catalog->files[i];
    }
  }
  kp_run_jobs(catalog->silent ? NULL : "finding runs", count, survey_file, NULL, all);
  catalog->sources = (kp_source *)all->sources.data;
  catalog->source_count = all->sources.size / sizeof *catalog->sources;
}

static bool is_rank_file(const kp_input_file *file) {
  return !file->named && fnmatch("*/rank+([0-9]).kpt", file->path, FNM_EXTMATCH) == 0;
}

/* All but the second and later rank files of a folder. */
static bool is_sample(const survey *all, size_t index) {
  const kp_input_file *file = &all->catalog->files[index];
  return index == 0 || file[-1].folder != file->folder || !is_rank_file(file) ||
         !is_rank_file(file - 1);
}

/* Rules out the rank files that follow a sample of another run than the newest. */
static void pass_over_older_runs(kp_catalog *catalog) {
  const kp_source *newest = catalog->sources;
  for (size_t i = 0; i < catalog->source_count; i++) {
    if (catalog->sources[i].started > newest->started) {
      newest = &catalog->sources[i];
    }
  }
  const kp_input_file *end = catalog->files + catalog->file_count;
  for (size_t i = 0; i < catalog->source_count; i++) {
    const kp_source *sample = &catalog->sources[i];
    /* Ranks start a little apart, and a run's start is that of its earliest. */
    if (sample->run_id != newest->run_id && newest->started - sample->started > CLOSE_STARTS_NS) {
      for (kp_input_file *file = (kp_input_file *)sample->file + 1; file < end && !file->surveyed;
           file++) {
        file->surveyed = true;
      }
    }
  }
}

void kp_survey_files(kp_catalog *catalog, bool newest_only) {
  survey all = {.catalog = catalog,
                .queue = kp_xcalloc(catalog->file_count, sizeof(kp_input_file *)),
                .lock = PTHREAD_MUTEX_INITIALIZER};
  if (newest_only) {
    survey_files(&all, is_sample);
    pass_over_older_runs(catalog);
  }
  survey_files(&all, NULL);
  free(all.queue);
}
