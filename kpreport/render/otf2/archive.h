/* The OTF2 library's archive, set up to keep one small chunk of each location in memory.
 *
 * The library frees its buffers twice if it goes on after a failed write. So its first failure ends
 * kpreport, with a message and status 2, and calls to it need no check. */
#ifndef KP_OTF2_ARCHIVE_H
#define KP_OTF2_ARCHIVE_H

#include <otf2/otf2.h>

#include "kpreport/render/otf2/folder.h"

/* Opens an archive in the folder's draft, ready for events. The folder must outlive it. The caller
 * closes it with OTF2_Archive_Close. */
OTF2_Archive *kp_otf2_archive_open(kp_otf2_folder *folder);

/* Ends the events, and returns the archive's writer of definitions. Readers expect a file of local
 * definitions for each of the `count` locations, so an empty one is written. */
OTF2_GlobalDefWriter *kp_otf2_archive_define(OTF2_Archive *archive,
                                             const OTF2_LocationRef *locations, size_t count);

#endif
