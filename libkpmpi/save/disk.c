#include "libkpmpi/save/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool kp_disk_make_folder(const char *path) { return mkdir(path, 0777) == 0; }

bool kp_disk_make_file(const char *path) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file >= 0) {
    close(file);
  }
  return file >= 0;
}

bool kp_disk_rename(const char *from, const char *to) { return rename(from, to) == 0; }

bool kp_disk_has(const char *path) { return access(path, F_OK) == 0; }

/* readdir would call malloc. */
bool kp_disk_list(const char *folder, void (*visit)(const char *name, void *context),
                  void *context) {
  int file = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  _Alignas(struct dirent64) char entries[2048] = {0};
  long length = 0;
  while ((length = syscall(SYS_getdents64, file, entries, sizeof entries)) > 0) {
    for (long at = 0; at < length;) {
      const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
      if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
        visit(entry->d_name, context);
      }
      at += entry->d_reclen;
    }
  }
  int error = errno;
  close(file);
  errno = error;
  return length == 0;
}
