/* The files that all ranks of a host share where no rank files are kept, so that a large job makes
 * one file a host and not one a rank. Each holds the ranks' profiles one after the other. These
 * functions are for a rank on its host's board, and are silent when they fail. */
#ifndef KP_HOST_FILES_H
#define KP_HOST_FILES_H

#include "libkpmpi/save/files.h"

/* Puts a snapshot into /dev/shm. Once each rank of the host has done so, one of them copies all of
 * these to host-ID-snapshots.kpt. False if there is no room for it. */
bool kp_host_save_snapshot(const kp_staged *snapshot);

/* The same for a snapshot that somebody waits for. kp_host_copy_out_if_due copies it a moment
 * later, with whatever the other ranks have put there by then, so a rank that is stuck holds nobody
 * up. */
bool kp_host_save_awaited_snapshot(const kp_staged *snapshot);
void kp_host_copy_out_if_due(void);

/* Appends the rank's final profile to host-ID.kpt. */
bool kp_host_save_profile(const kp_staged *profile);

/* Removes this host's snapshots, once all of its ranks have finished. */
void kp_host_remove_snapshots(void);

/* Removes the files of all hosts, once merged.kpt holds what they do. */
void kp_host_remove_all_files(void);

#endif
