/* From PATHs to the files that may hold profiles. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/base/hash.h"
#include "kpreport/load/run.h"

/* A folder of runs may itself sit in a folder for each job, as CI artefacts do. */
enum { MAX_FOLDER_DEPTH = 3 };

/* Never equal for two folders of one file system. */
static uint64_t identity_of(const struct stat *status) {
  return kp_hash_mix(status->st_dev, 0) + status->st_ino;
}

static bool add_file(kp_buffer *files, kp_input_file file, kp_error *error) {
  if (!file.path || !kp_buffer_append(files, &file, sizeof file)) {
    free(file.path);
    return KP_FAIL(error, "out of memory");
  }
  return true;
}

static bool may_hold_profile(const char *name) {
  static const char *const patterns[] = {"*.kpt",     "*.kpt.gz", "*.json",
                                         "*.json.gz", "*.dat",    "*.dat.gz"};
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0) {
      return true;
    }
  }
  return false;
}

/* Job logs are many and large, so they are searched only in a folder that has nothing better. */
static bool may_be_log(const char *name) {
  return fnmatch("*.@(txt|log|out|o+([0-9]))?(.gz)", name, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

typedef struct {
  kp_buffer *files;
  bool (*wanted)(const char *name);
  kp_error *error;
} search;

static bool add_folder(const search *how, const char *folder, uint64_t identity, int depth);

static bool add_entry(const search *how, const char *folder, uint64_t identity, int depth,
                      const struct dirent *entry) {
  bool wanted = how->wanted(entry->d_name);
  if (!wanted && entry->d_type == DT_REG) {
    return true;
  }
  char *path = NULL;
  if (asprintf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
               entry->d_name) < 0) {
    return KP_FAIL(how->error, "out of memory");
  }
  /* The folder's own listing spares a parallel file system one request for each rank. */
  struct stat status = {.st_mode = S_IFREG};
  if (entry->d_type != DT_REG && stat(path, &status) != 0) {
    status.st_mode = S_IFREG;
  }
  if (wanted && S_ISREG(status.st_mode)) {
    return add_file(how->files, (kp_input_file){.path = path, .folder = identity}, how->error);
  }
  bool ok = !S_ISDIR(status.st_mode) || depth == MAX_FOLDER_DEPTH ||
            add_folder(how, path, identity_of(&status), depth + 1);
  free(path);
  return ok;
}

static bool add_folder(const search *how, const char *folder, uint64_t identity, int depth) {
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, is_visible, versionsort);
  if (count < 0 && depth == 0) {
    return KP_FAIL(how->error, "%s: %s", folder, strerror(errno));
  }
  if (count < 0) {
    /* Opening it as a file fails too, and that is reported with the other unusable files. */
    return add_file(how->files, (kp_input_file){.path = strdup(folder), .folder = identity},
                    how->error);
  }
  bool ok = true;
  for (int i = 0; i < count; i++) {
    ok = ok && add_entry(how, folder, identity, depth, entries[i]);
    free(entries[i]);
  }
  free(entries);
  return ok;
}

static bool add_named_file(kp_buffer *files, const char *path, kp_error *error) {
  const char *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path;
  char *folder = slash ? strndup(path, (size_t)(name - path)) : strdup(".");
  struct stat status;
  uint64_t identity = folder && stat(folder, &status) == 0 ? identity_of(&status) : 0;
  free(folder);
  return add_file(files, (kp_input_file){.path = strdup(path), .folder = identity, .named = true},
                  error);
}

static bool add_path(kp_buffer *files, const char *path, kp_error *error) {
  struct stat status = {0};
  if (strcmp(path, "-") != 0 && stat(path, &status) != 0) {
    return KP_FAIL(error, "%s: %s", path, strerror(errno));
  }
  if (!S_ISDIR(status.st_mode)) {
    return add_named_file(files, path, error);
  }
  size_t before = files->size;
  if (!add_folder(&(search){files, may_hold_profile, error}, path, identity_of(&status), 0) ||
      (files->size == before &&
       !add_folder(&(search){files, may_be_log, error}, path, identity_of(&status), 0))) {
    return false;
  }
  return files->size > before ||
         KP_FAIL(error, "%s: no profile in this folder (no .kpt, .json or .dat file)", path);
}

static bool is_same_file(const kp_input_file *a, const kp_input_file *b) {
  return a->folder == b->folder && strcmp(basename(a->path), basename(b->path)) == 0;
}

static bool drop_repeats(kp_catalog *catalog) {
  kp_index seen = {0};
  bool ok = true;
  size_t kept = 0;
  for (size_t i = 0; i < catalog->file_count; i++) {
    kp_input_file file = catalog->files[i];
    const char *name = basename(file.path);
    uint32_t hash = (uint32_t)kp_hash_bytes(name, strlen(name), file.folder);
    uint32_t probe = hash;
    uint32_t id = KP_NONE;
    while ((id = kp_index_next(&seen, hash, &probe)) != KP_NONE &&
           !is_same_file(&catalog->files[id], &file)) {
    }
    if (id == KP_NONE) {
      ok = ok && kp_index_insert(&seen, hash, (uint32_t)kept);
      catalog->files[kept++] = file;
    } else {
      free(file.path);
    }
  }
  catalog->file_count = kept;
  kp_index_free(&seen);
  return ok;
}

bool kp_list_files(kp_catalog *catalog, const char *const *paths, size_t count, kp_error *error) {
  kp_buffer files = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    ok = add_path(&files, paths[i], error);
  }
  catalog->files = (kp_input_file *)files.data;
  catalog->file_count = files.size / sizeof *catalog->files;
  return ok && (drop_repeats(catalog) || KP_FAIL(error, "out of memory"));
}
