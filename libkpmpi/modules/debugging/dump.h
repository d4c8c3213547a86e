/* DUMP: writes Views as NumPy's .npy files, before and after one call of a kernel or copy. */
#ifndef KP_DUMP_H
#define KP_DUMP_H

#include "libkpmpi/modules/debugging/views.h"

/* Reads the option. False if there is nothing to dump. */
bool kp_dump_start(void);

/* Whether Views of that label are to be written, and whether it is that of the kernel. */
bool kp_dump_picks(const char *label);
bool kp_dump_is_kernel(const char *label);

/* Counts a call of the kernel, and says whether it is the one. Under the module's lock. */
bool kp_dump_is_due(void);

/* Makes the folder for the files. It saves a snapshot, so the caller must not hold the module's
 * lock. False, after a warning, if that fails. */
bool kp_dump_make_folder(void);

/* Writes the Views, with `stage` in the names of the files. CUDA Views are left out unless
 * `is_fenced`. Under the module's lock. */
void kp_dump_views(const char *stage, bool is_fenced);

/* At the end of the run: says what was written, or why nothing was. */
void kp_dump_finish(void);

#endif
