#include "kpreport/render/otf2/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kpreport/base/memory.h"

#define DRAFT_NAME "kpreport-draft"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status;
  (void)type;
  (void)place;
  return remove(path);
}

static void remove_tree(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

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

/* In the order in which they are put in place. */
static const char *const parts[] = {KP_OTF2_NAME, KP_OTF2_NAME ".def", KP_OTF2_ANCHOR};

enum { PARTS = sizeof parts / sizeof *parts };

static bool is_part_of_archive(const char *name) {
  for (size_t i = 0; i < PARTS; i++) {
    if (strcmp(name, parts[i]) == 0) {
      return true;
    }
  }
  return false;
}

/* A draft that is there already is that of an export which was interrupted. */
static bool check_replaceable(const char *path, kp_error *error) {
  DIR *listing = opendir(path);
  if (!listing) {
    return KP_FAIL(error, "%s: cannot write an OTF2 folder there: %s", path, strerror(errno));
  }
  bool is_export = has_own_anchor(path);
  bool has_others = false;
  for (const struct dirent *entry; (entry = readdir(listing));) {
    const char *name = entry->d_name;
    bool is_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    bool is_own = strcmp(name, DRAFT_NAME) == 0 || (is_export && is_part_of_archive(name));
    has_others |= !is_dots && !is_own;
  }
  closedir(listing);
  if (has_others) {
    return KP_FAIL(error, "%s: this folder holds other files; give -o a new folder for the trace",
                   path);
  }
  return true;
}

bool kp_otf2_folder_open(kp_otf2_folder *folder, const char *path, kp_error *error) {
  bool is_new = mkdir(path, 0777) == 0;
  if (!is_new && errno != EEXIST) {
    return KP_FAIL(error, "%s: cannot write: %s", path, strerror(errno));
  }
  if (!check_replaceable(path, error)) {
    return false;
  }
  *folder = (kp_otf2_folder){path, kp_xasprintf("%s/" DRAFT_NAME, path), is_new};
  remove_tree(folder->draft);
  if (mkdir(folder->draft, 0777) != 0) {
    kp_error_set(error, "%s: cannot write: %s", path, strerror(errno));
    kp_otf2_folder_close(folder, false, error);
    return false;
  }
  return true;
}

static bool move_into_place(const kp_otf2_folder *folder, kp_error *error) {
  bool ok = check_replaceable(folder->path, error);
  for (size_t i = 0; ok && i < PARTS; i++) {
    char *from = kp_xasprintf("%s/%s", folder->draft, parts[i]);
    char *to = kp_xasprintf("%s/%s", folder->path, parts[i]);
    remove_tree(to);
    if (rename(from, to) != 0) {
      ok = KP_FAIL(error, "%s: cannot write: %s", to, strerror(errno));
    }
    free(from);
    free(to);
  }
  return ok;
}

bool kp_otf2_folder_close(kp_otf2_folder *folder, bool keep, kp_error *error) {
  bool ok = !keep || move_into_place(folder, error);
  remove_tree(folder->draft);
  if (!keep && folder->is_new) {
    rmdir(folder->path);
  }
  free(folder->draft);
  return ok;
}
