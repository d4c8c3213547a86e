#include "kpreport/render/otf2/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kpreport/base/memory.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status;
  (void)type;
  (void)place;
  return remove(path);
}

static void remove_folder(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static bool has_own_anchor(const char *folder) {
  char *path = kp_xasprintf("%s/" KP_OTF2_ANCHOR, folder);
  FILE *file = fopen(path, "re");
  free(path);
  if (!file) {
    return false;
  }
  char bytes[4096];
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  return memmem(bytes, size, KP_OTF2_CREATOR, strlen(KP_OTF2_CREATOR)) != NULL;
}

static bool is_part_of_archive(const char *name) {
  return strcmp(name, KP_OTF2_ANCHOR) == 0 || strcmp(name, KP_OTF2_NAME ".def") == 0 ||
         strcmp(name, KP_OTF2_NAME) == 0;
}

static bool check_replaceable(const char *path, kp_error *error) {
  DIR *listing = opendir(path);
  if (!listing && errno == ENOENT) {
    return true;
  }
  if (!listing) {
    return KP_FAIL(error, "%s: cannot write an OTF2 folder there: %s", path, strerror(errno));
  }
  bool is_export = has_own_anchor(path);
  bool has_others = false;
  for (const struct dirent *entry; (entry = readdir(listing));) {
    bool is_dots = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    has_others |= !is_dots && !(is_export && is_part_of_archive(entry->d_name));
  }
  closedir(listing);
  if (has_others) {
    return KP_FAIL(error, "%s: this folder holds other files; give -o a new folder for the trace",
                   path);
  }
  return true;
}

/* The caller frees it. A folder that exists may have been named by a link, or as ".". */
static char *plain_path(const char *path) {
  char *real = realpath(path, NULL);
  if (real) {
    return real;
  }
  size_t length = strlen(path);
  while (length > 1 && path[length - 1] == '/') {
    length--;
  }
  return kp_xstrndup(path, length);
}

bool kp_otf2_folder_open(kp_otf2_folder *folder, const char *path, kp_error *error) {
  if (!check_replaceable(path, error)) {
    return false;
  }
  folder->path = plain_path(path);
  folder->draft = kp_xasprintf("%s.%ld.tmp", folder->path, (long)getpid());
  if (mkdir(folder->draft, 0777) != 0) {
    kp_error_set(error, "%s: cannot write: %s", path, strerror(errno));
    free(folder->path);
    free(folder->draft);
    return false;
  }
  return true;
}

static bool move_into_place(const kp_otf2_folder *folder, kp_error *error) {
  if (!check_replaceable(folder->path, error)) {
    return false;
  }
  remove_folder(folder->path);
  if (rename(folder->draft, folder->path) != 0) {
    return KP_FAIL(error, "%s: cannot write: %s", folder->path, strerror(errno));
  }
  return true;
}

bool kp_otf2_folder_close(kp_otf2_folder *folder, bool keep, kp_error *error) {
  bool ok = !keep || move_into_place(folder, error);
  remove_folder(folder->draft);
  free(folder->path);
  free(folder->draft);
  return ok;
}
