/* From PATHs to the files that may hold profiles. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/base/hash.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/run.h"

/* A folder of runs may itself sit in a folder for each job, as CI artefacts do. */
enum { MAX_FOLDER_DEPTH = 3 };

/* Never equal for two folders of one file system. */
static uint64_t identity_of(const struct stat *status) {
  return kp_hash_mix(status->st_dev, 0) + status->st_ino;
}

/* Takes the file's path. */
static void add_file(kp_catalog *catalog, kp_input_file file) {
  catalog->files = kp_xgrow(catalog->files, catalog->file_count, sizeof file);
  catalog->files[catalog->file_count++] = file;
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
  kp_catalog *catalog;
  bool (*wanted)(const char *name);
} search;

static bool add_folder(const search *how, const char *folder, uint64_t identity, int depth);

static void add_entry(const search *how, const char *folder, uint64_t identity, int depth,
                      const struct dirent *entry) {
  bool wanted = how->wanted(entry->d_name);
  if (!wanted && entry->d_type == DT_REG) {
    return;
  }
  const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
  char *path = kp_xasprintf("%s%s%s", folder, separator, entry->d_name);
  /* The folder's own listing spares a parallel file system one request for each rank. */
  struct stat status = {.st_mode = S_IFREG};
  if (entry->d_type != DT_REG && stat(path, &status) != 0) {
    status.st_mode = S_IFREG;
  }
  if (wanted && S_ISREG(status.st_mode)) {
    add_file(how->catalog, (kp_input_file){.path = path, .folder = identity});
  } else if (S_ISDIR(status.st_mode) && depth < MAX_FOLDER_DEPTH &&
             !add_folder(how, path, identity_of(&status), depth + 1)) {
    /* Opening it as a file fails too, and that is reported with the other unusable files. */
    add_file(how->catalog, (kp_input_file){.path = path, .folder = identity_of(&status)});
  } else {
    free(path);
  }
}

/* False, with errno set, if the folder cannot be listed. */
static bool add_folder(const search *how, const char *folder, uint64_t identity, int depth) {
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, is_visible, versionsort);
  for (int i = 0; i < count; i++) {
    add_entry(how, folder, identity, depth, entries[i]);
    free(entries[i]);
  }
  free(entries);
  return count >= 0;
}

static void add_named_file(kp_catalog *catalog, const char *path) {
  const char *slash = strrchr(path, '/');
  char *folder = slash ? kp_xstrndup(path, (size_t)(slash + 1 - path)) : kp_xstrdup(".");
  struct stat status;
  uint64_t identity = stat(folder, &status) == 0 ? identity_of(&status) : 0;
  free(folder);
  add_file(catalog, (kp_input_file){.path = kp_xstrdup(path), .folder = identity, .named = true});
}

static bool add_path(kp_catalog *catalog, const char *path, kp_error *error) {
  struct stat status = {0};
  if (strcmp(path, "-") != 0 && stat(path, &status) != 0) {
    return KP_FAIL(error, "%s: %s", path, strerror(errno));
  }
  if (!S_ISDIR(status.st_mode)) {
    add_named_file(catalog, path);
    return true;
  }
  size_t before = catalog->file_count;
  if (!add_folder(&(search){catalog, may_hold_profile}, path, identity_of(&status), 0)) {
    return KP_FAIL(error, "%s: %s", path, strerror(errno));
  }
  if (catalog->file_count == before) {
    add_folder(&(search){catalog, may_be_log}, path, identity_of(&status), 0);
  }
  if (catalog->file_count == before) {
    return KP_FAIL(error, "%s: no profile in this folder (no .kpt, .json or .dat file)", path);
  }
  return true;
}

static void drop_repeats(kp_catalog *catalog) {
  kp_string_table seen = {0};
  size_t kept = 0;
  for (size_t i = 0; i < catalog->file_count; i++) {
    kp_input_file file = catalog->files[i];
    char *name = kp_xasprintf("%llx/%s", (unsigned long long)file.folder, basename(file.path));
    kp_check_memory(kp_strings_intern(&seen, kp_string_key(name, strlen(name))) != KP_NONE);
    free(name);
    if (seen.count > kept) {
      catalog->files[kept++] = file;
    } else {
      free(file.path);
    }
  }
  catalog->file_count = kept;
  kp_strings_free(&seen);
}

bool kp_list_files(kp_catalog *catalog, const char *const *paths, size_t count, kp_error *error) {
  for (size_t i = 0; i < count; i++) {
    if (!add_path(catalog, paths[i], error)) {
      return false;
    }
  }
  drop_repeats(catalog);
  return true;
}
