/* A lock for replacing a file that processes on many hosts share. It needs no flock, which some
 * file systems of clusters lack.
 *
 * The lock is the folder FILE.lock, with its holder's draft of the new file in it. The holder
 * renames the draft to FILE. Breaking the lock removes the draft, so a holder that was only slow
 * cannot overwrite what others have written since: its rename fails. */
#ifndef KP_FILE_LOCK_H
#define KP_FILE_LOCK_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  char draft[PATH_MAX]; /* exists, and is empty, once the lock has been taken */
  /* The rest is private. */
  const char *file;
  char folder[PATH_MAX];
  char holder[NAME_MAX + 1];
  uint64_t held_since;
} kp_file_lock;

/* Sets up the lock of `file`, which is borrowed, without taking it. */
void kp_file_lock_prepare(kp_file_lock *lock, const char *file);

/* Does not wait. False with errno set, to EEXIST if another process holds it. */
bool kp_file_lock_take(kp_file_lock *lock);

/* Gives it up, whether or not the draft has been renamed or the lock broken. */
void kp_file_lock_drop(const kp_file_lock *lock);

/* To be called while waiting. Breaks the lock once it has had the same holder for some seconds. */
void kp_file_lock_break_if_stale(kp_file_lock *lock);

#endif
