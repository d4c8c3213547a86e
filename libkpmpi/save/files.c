#include "libkpmpi/save/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "formats/encode.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/identity.h"
#include "libkpmpi/lifecycle.h"
#include "libkpmpi/options.h"
#include "libkpmpi/record/thread.h"
#include "libkpmpi/save/folders.h"
#include "libkpmpi/save/snapshot.h"

enum { ALL_FILES_UP_TO = 1024 };

static kp_lock lock;
static _Atomic uintptr_t lock_holder;
static sigset_t holder_mask;
static void *writer_memory;

static char run_id[KP_RUN_ID_SIZE];
static struct {
  char run_id[KP_RUN_ID_SIZE]; /* "" while it has not been claimed */
  uint32_t rank;
  _Atomic uint64_t size;
  bool streaming;
  kp_origin origin;
  uint64_t snapshot;     /* the number of the one that it holds */
  uint64_t snapshot_run; /* the key of the run that this names */
} rank_file;
static char merged_run_id[KP_RUN_ID_SIZE]; /* where merged.kpt is claimed and still empty */
static uint64_t snapshots;
static bool failure_told;

/* Signals wait while the lock is held, so that no handler finds its own thread writing. A fault
 * inside the writer cannot wait, and then nothing more is saved. */
static bool enter(int patience_ms) {
  sigset_t blocked;
  sigset_t mask;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  if (atomic_load(&lock_holder) == kp_thread_identity() || kp_in_forked_child()) {
    return false;
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &mask);
  if (!kp_lock_within(&lock, patience_ms)) {
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return false;
  }
  atomic_store(&lock_holder, kp_thread_identity());
  holder_mask = mask;
  return true;
}

static bool leave(bool result) {
  sigset_t mask = holder_mask;
  atomic_store(&lock_holder, 0);
  kp_lock_drop(&lock);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  return result;
}

static bool tell_failure(const char *path, int error) {
  static char text[1024];
  if (!failure_told) {
    failure_told = true;
    kp_phrase line = kp_phrase_in(text, sizeof text);
    kp_phrase_add(&line, "cannot write ");
    kp_phrase_add(&line, path);
    kp_phrase_add(&line, ": ");
    kp_phrase_add(&line, kp_error_text(error));
    /* Every rank would say the same of a full disk. */
    if (kp_self()->rank == 0) {
      kp_say_text(text);
    }
  }
  return false;
}

/* Reserved at start-up, so that a job which has run out of memory can still save. */
static bool have_writer_memory(void) {
  writer_memory = writer_memory ? writer_memory : kp_pages_reserve(kp_writer_size());
  return writer_memory != NULL;
}

void kp_files_configure(void) {
  if (enter(-1)) {
    have_writer_memory();
    if (!run_id[0]) {
      kp_folders_configure();
    }
    leave(true);
  }
}

void kp_files_check(void) {
  if (kp_self()->rank == 0 && enter(-1)) {
    int error = kp_folders_probe();
    failure_told = error != 0;
    if (error) {
      kp_say("cannot write to KPMPI_OUTPUT=%s: %s; the job goes on, but its profile will be lost",
             kp_options.output, kp_error_text(error));
    }
    leave(true);
  }
}

bool kp_files_per_rank(void) {
  return kp_options.files == KP_FILES_ALL || kp_options.timeline ||
         (kp_options.files == KP_FILES_AUTO && kp_self()->size <= ALL_FILES_UP_TO);
}

const char *kp_files_run_id(void) { return rank_file.run_id; }

const char *kp_files_folder(void) { return kp_folders_shown(run_id); }

uint64_t kp_files_size(void) { return atomic_load(&rank_file.size); }

static bool write_to(void *file, const void *data, size_t size) {
  return kp_write_all(*(int *)file, data, size);
}

/* Never a standard stream's number, which is free if the program closed that stream. */
static int open_file(const char *path, int flags) {
  int file = open(path, flags | O_WRONLY | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file >= 0 && file <= STDERR_FILENO) {
    int high = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    file = high;
  }
  return file;
}

static void remove_file(const char *id, kp_file_kind kind) {
  unlink(kp_folders_path(0, id, kind));
  rmdir(kp_folders_path(0, id, KP_FOLDER));
}

static bool claim_rank_file(void) {
  if (rank_file.run_id[0]) {
    return true;
  }
  if ((!run_id[0] || !kp_folders_claim(run_id, KP_RANK_FILE)) &&
      !kp_folders_claim_first(run_id, KP_RANK_FILE, false)) {
    return tell_failure(kp_folders_shown(""), errno);
  }
  memcpy(rank_file.run_id, run_id, sizeof run_id);
  rank_file.rank = kp_self()->rank;
  rank_file.origin.run = kp_run_key(run_id);
  return true;
}

static const char *rank_path(void) {
  return kp_folders_rank_path(1, rank_file.run_id, rank_file.rank);
}

/* Moves the rank's file to where `run_id` and the rank now say that it belongs. */
static void move_rank_file(void) {
  bool misplaced = rank_file.run_id[0] &&
                   (strcmp(rank_file.run_id, run_id) != 0 || rank_file.rank != kp_self()->rank);
  if (!misplaced || !kp_folders_claim(run_id, KP_RANK_FILE)) {
    return;
  }
  if (rename(rank_path(), kp_folders_path(0, run_id, KP_RANK_FILE)) != 0) {
    remove_file(run_id, KP_RANK_FILE);
    return;
  }
  rmdir(kp_folders_path(0, rank_file.run_id, KP_FOLDER));
  memcpy(rank_file.run_id, run_id, sizeof run_id);
  rank_file.rank = kp_self()->rank;
  rank_file.origin.run = kp_run_key(run_id);
}

static kp_head own_head(void) {
  kp_head head = {.started = kp_clock_origin().real_ns,
                  .run_ranks = kp_self()->size,
                  .ranks = 1,
                  .first_rank = kp_self()->rank};
  memcpy(head.run_id, rank_file.run_id, sizeof head.run_id);
  return head;
}

/* What goes into the rank's file: a snapshot taken now, a staged one, or a module's chunk. */
typedef struct {
  kp_state state;
  const kp_node *position;
  const kp_staged *staged;
  uint32_t type;
  const void *data;
  size_t size;
  bool stored;
} content;

static bool write_content(int file, const content *what) {
  rank_file.origin.writer = kp_self()->writer;
  rank_file.origin.rank = kp_self()->rank;
  kp_writer *writer =
      kp_writer_open(writer_memory, &rank_file.origin, !what->stored, write_to, &file);
  if (what->type) {
    return kp_write_chunk(writer, what->type, what->data, what->size);
  }
  kp_head head = own_head();
  kp_write_head(writer, &head);
  rank_file.snapshot_run = rank_file.origin.run;
  if (!what->staged) {
    kp_snapshot_write(writer, what->state, what->position);
  }
  const kp_buffer *bytes = what->staged ? &what->staged->bytes : &(kp_buffer){0};
  for (size_t offset = 0; offset < bytes->size;) {
    kp_chunk chunk;
    if (kp_chunk_next(bytes->data, bytes->size, &offset, &chunk) == KP_CHUNK_OK &&
        chunk.type != KP_CHUNK_HEAD && chunk.type != KP_CHUNK_COMMIT) {
      kp_write_again(writer, chunk);
    }
  }
  return kp_write_commit(writer);
}

/* A file that has a snapshot is replaced only by a whole one. A timeline's file is appended to, and
 * cut back if that fails. */
static bool write_rank_file(const content *what) {
  move_rank_file();
  if (!have_writer_memory()) {
    return tell_failure(kp_folders_shown(""), ENOMEM);
  }
  if (!claim_rank_file()) {
    return false;
  }
  rank_file.streaming |= what->type != 0;
  uint64_t size = atomic_load(&rank_file.size);
  bool replacing = size > 0 && !rank_file.streaming;
  const char *path =
      replacing ? kp_folders_path(0, rank_file.run_id, KP_TEMPORARY_FILE) : rank_path();
  int file = open_file(path, O_CREAT | (replacing ? O_TRUNC : O_APPEND));
  if (file < 0 && errno == ENOENT && kp_folders_claim(rank_file.run_id, KP_RANK_FILE)) {
    /* Somebody removed the folder while the job ran. */
    replacing = false;
    file = open_file(rank_path(), O_APPEND);
  }
  bool ok = file >= 0 && write_content(file, what);
  int error = errno;
  off_t end = ok ? lseek(file, 0, SEEK_CUR) : 0;
  bool cut_back = !ok && file >= 0 && !replacing && ftruncate(file, (off_t)size) == 0;
  if (file >= 0 && close(file) != 0 && ok) {
    ok = false;
    error = errno;
  }
  if (ok && replacing && rename(path, rank_path()) != 0) {
    ok = false;
    error = errno;
  }
  if (ok) {
    atomic_store(&rank_file.size, (uint64_t)end);
    return true;
  }
  tell_failure(rank_path(), error);
  if (replacing) {
    unlink(path);
  } else if (size == 0 && (cut_back || file < 0)) {
    remove_file(rank_file.run_id, KP_RANK_FILE);
    rank_file.run_id[0] = '\0';
  }
  return false;
}

bool kp_files_save(kp_state state, const kp_node *position, int patience_ms) {
  if (!enter(patience_ms)) {
    return false;
  }
  rank_file.snapshot = ++snapshots;
  return leave(write_rank_file(&(content){.state = state, .position = position}));
}

bool kp_files_stage(kp_staged *staged, kp_state state) {
  staged->bytes.size = 0;
  if (!enter(-1)) {
    return false;
  }
  if (!have_writer_memory()) {
    return leave(false);
  }
  kp_origin origin = {.rank = kp_self()->rank};
  kp_writer *writer =
      kp_writer_open(writer_memory, &origin, true, kp_buffer_append, &staged->bytes);
  kp_head head = own_head();
  kp_write_head(writer, &head);
  kp_snapshot_write(writer, state, kp_snapshot_position());
  staged->number = ++snapshots;
  bool whole = kp_write_commit(writer);
  staged->bytes.size = whole ? staged->bytes.size : 0;
  return leave(whole);
}

bool kp_files_save_staged(const kp_staged *staged) {
  if (!enter(-1)) {
    return false;
  }
  if (staged->number < rank_file.snapshot) {
    return leave(true);
  }
  rank_file.snapshot = staged->number;
  return leave(write_rank_file(&(content){.staged = staged}));
}

bool kp_files_append(uint32_t type, const void *data, size_t size, bool deflate, int patience_ms) {
  int saved = errno;
  bool ok = enter(patience_ms) &&
            leave(write_rank_file(
                &(content){.type = type, .data = data, .size = size, .stored = !deflate}));
  errno = saved;
  return ok;
}

uint64_t kp_files_room(void) {
  uint64_t room = UINT64_MAX;
  struct statvfs disk;
  struct rlimit limit;
  if (enter(-1)) {
    if (rank_file.run_id[0] && statvfs(rank_path(), &disk) == 0 && disk.f_blocks > 0) {
      room = (uint64_t)disk.f_bavail * disk.f_frsize;
    }
    leave(true);
  }
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    uint64_t left = limit.rlim_cur > kp_files_size() ? limit.rlim_cur - kp_files_size() : 0;
    room = left < room ? left : room;
  }
  return room;
}

void kp_files_withdraw(void) {
  if (enter(-1)) {
    if (rank_file.run_id[0] && !rank_file.streaming) {
      unlink(rank_path());
      if (strcmp(rank_file.run_id, run_id) != 0) {
        rmdir(kp_folders_path(0, rank_file.run_id, KP_FOLDER));
      }
      rank_file.run_id[0] = '\0';
      atomic_store(&rank_file.size, 0);
    }
    leave(true);
  }
}

static void release_merged(void) {
  if (merged_run_id[0]) {
    remove_file(merged_run_id, KP_MERGED_FILE);
    merged_run_id[0] = '\0';
  }
}

void kp_files_release_merged(void) {
  if (enter(-1)) {
    release_merged();
    leave(true);
  }
}

static void settle(bool fresh) {
  if (fresh) {
    release_merged();
  }
  if (!merged_run_id[0] && !fresh && run_id[0] && kp_folders_claim(run_id, KP_MERGED_FILE)) {
    memcpy(merged_run_id, run_id, sizeof run_id);
  }
  if (!merged_run_id[0] && !kp_folders_claim_first(merged_run_id, KP_MERGED_FILE, fresh)) {
    tell_failure(kp_folders_shown(""), errno);
  }
}

const char *kp_files_settle(bool fresh) {
  if (enter(-1)) {
    settle(fresh);
    leave(true);
  }
  return merged_run_id;
}

void kp_files_join(const char *id) {
  if (id[0] && enter(-1)) {
    kp_phrase line = kp_phrase_in(run_id, sizeof run_id);
    kp_phrase_add(&line, id);
    leave(true);
  }
}

bool kp_files_misplaced(void) {
  return rank_file.run_id[0] && rank_file.snapshot_run != kp_run_key(run_id);
}

bool kp_files_write_merged(kp_profile *profile) {
  if (!enter(-1)) {
    return false;
  }
  settle(false);
  if (!merged_run_id[0]) {
    return leave(false);
  }
  memcpy(run_id, merged_run_id, sizeof run_id);
  memcpy(profile->head.run_id, run_id, sizeof run_id);
  const char *path = kp_folders_path(1, run_id, KP_MERGED_FILE);
  int file = open_file(path, 0);
  kp_origin origin = {.writer = kp_self()->writer, .rank = KP_ALL_RANKS};
  bool ok = file >= 0 && kp_profile_encode(profile, origin, true, write_to, &file);
  int error = errno;
  if (file >= 0 && close(file) != 0 && ok) {
    ok = false;
    error = errno;
  }
  if (ok) {
    merged_run_id[0] = '\0';
  } else {
    tell_failure(path, error);
    release_merged();
  }
  return leave(ok);
}
