/* Names under OUTPUT: finding a run's folder, and claiming a file in it by creating it. All but the
 * first two are async-signal-safe. The caller holds the lock on the rank's files; a path is valid
 * until the next call for the same slot. */
#ifndef KP_FOLDERS_H
#define KP_FOLDERS_H

#include "formats/model/profile.h"

/* Takes OUTPUT and RUN_ID from the options. */
void kp_folders_configure(void);

/* 0 if a run's folder could be made under OUTPUT, else the errno. */
int kp_folders_probe(void);

typedef enum { KP_FOLDER, KP_RANK_FILE, KP_MERGED_FILE, KP_TEMPORARY_FILE } kp_file_kind;

/* `slot` is 0 or 1, for a call that needs two paths. */
const char *kp_folders_path(int slot, const char *run_id, kp_file_kind kind);
const char *kp_folders_rank_path(int slot, const char *run_id, uint32_t rank);

/* The folder as the user would type it, or OUTPUT itself for an empty id. */
const char *kp_folders_shown(const char *run_id);

/* Creates that file in that run, and the folders above it. False with errno, EEXIST if it is there.
 */
bool kp_folders_claim(const char *run_id, kp_file_kind kind);

/* Claims the file in the first run of this launch that is not finished and does not have it, or, if
 * `alone`, in a run that no other launch will find. False with errno; `run_id` is then empty. */
bool kp_folders_claim_first(char run_id[KP_RUN_ID_SIZE], kp_file_kind kind, bool alone);

#endif
