/* All that a meeting asks of the file system, so that a simulation can stand in for it. Each
 * function returns false with errno set when it fails, and is async-signal-safe. */
#ifndef KP_DISK_H
#define KP_DISK_H

#include <stdbool.h>

/* Each fails with EEXIST if the name is taken. */
bool kp_disk_make_folder(const char *path);
bool kp_disk_make_file(const char *path);

bool kp_disk_rename(const char *from, const char *to);

/* NFS remembers for up to a minute that a name was missing, so ask for a name only once. */
bool kp_disk_has(const char *path);

/* Calls `visit` with each name in the folder. Opening a folder makes NFS check with its server, so
 * this is the way to watch for a name. */
bool kp_disk_list(const char *folder, void (*visit)(const char *name, void *context),
                  void *context);

#endif
