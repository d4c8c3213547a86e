/* The run's folder and this rank's file in it. A process claims a name by creating it, and never
 * replaces a file that it did not create. One thread at a time writes; the others wait. */
#ifndef KP_FILES_H
#define KP_FILES_H

#include "formats/buffer.h"
#include "formats/profile.h"

/* Resolves OUTPUT against the directory of start-up. Again after options change. */
void kp_files_configure(void);

/* On rank 0, says at once if OUTPUT cannot be written. */
void kp_files_check(void);

/* Whether FILES asks for rank files in a run that ends well. */
bool kp_files_per_rank(void);

/* The id of the run under which this rank has a file; "" while it has none. */
const char *kp_files_run_id(void);

/* Ranks that have met agree on a run like this. Rank 0 calls kp_files_settle(false), which makes
 * sure that it has a folder and returns the id. If another rank has a file under another id, rank 0
 * calls kp_files_settle(true) for a folder that nobody else uses. Each rank then calls
 * kp_files_join with the id, which moves its file there if it has one elsewhere. */
const char *kp_files_settle(bool fresh);
void kp_files_join(const char *run_id);

/* The run's folder as the user would type it; OUTPUT while there is none. */
const char *kp_files_folder(void);

/* Takes a snapshot into the rank's file, into `copy`, or both. Says why on the first failure to
 * write. With no `copy` it is async-signal-safe, and with `patience_ms` of 0 or more it gives up
 * when another thread writes for that long. Returns whether the file was written, or, with no file,
 * whether the copy is whole. A copy that is not whole is left empty. */
bool kp_files_save(kp_state state, bool to_file, kp_buffer *copy, int patience_ms);

/* Appends a chunk of a module's own, deflated, to the rank's file; snapshots are appended from then
 * on. Readers match it to the profile by its writer. Async-signal-safe, with patience as above. */
bool kp_files_append(uint32_t type, const void *data, size_t size, int patience_ms);

/* The size of the rank's file. */
uint64_t kp_files_size(void);

/* Removes the rank's snapshots once a merged file holds it, unless they come with a timeline. */
void kp_files_withdraw(void);

bool kp_files_write_merged(const kp_profile *profile);

#endif
