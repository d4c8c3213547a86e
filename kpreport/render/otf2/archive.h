/* The OTF2 library's archive, set up to keep one small chunk of each location in memory. The
 * library reports each failure to a handler, so single calls need no check. One archive can be open
 * at a time. */
#ifndef KP_OTF2_ARCHIVE_H
#define KP_OTF2_ARCHIVE_H

#include <otf2/otf2.h>

/* Opens an archive in an empty folder, ready for events. NULL after a failure. */
OTF2_Archive *kp_otf2_archive_open(const char *folder);

/* Ends the events, and returns the writer of the definitions; NULL after a failure. Readers expect
 * a file of local definitions for each of the `count` locations, so an empty one is written. */
OTF2_GlobalDefWriter *kp_otf2_archive_define(OTF2_Archive *archive,
                                             const OTF2_LocationRef *locations, size_t count);

/* The cause of the first failure, or NULL if there was none. After one, the library's buffers are
 * not safe to use, and so nothing more may be written or closed. */
const char *kp_otf2_failure(void);

#endif
