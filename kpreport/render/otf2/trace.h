/* A run's timeline as an OTF2 archive, for Vampir and the tools of Score-P. It is written a rank at
 * a time. A failed write ends kpreport, with a message and status 2. See docs/exports.md. */
#ifndef KP_OTF2_TRACE_H
#define KP_OTF2_TRACE_H

#include "kpreport/query/timeline/pairing.h"

typedef struct kp_otf2_trace kp_otf2_trace;

/* Starts an archive that will be the folder `path`. That must be missing or empty, or hold just an
 * earlier export, which is replaced. NULL with an error, also if kpreport was built without OTF2.
 * The path and the pairing are borrowed. That needs its ranks before the first one is added here.
 */
kp_otf2_trace *kp_otf2_open(const char *path, kp_window window, kp_pairing *pairing,
                            kp_error *error);

/* A kp_playback_visit whose context is the trace. */
void kp_otf2_add_rank(kp_playback *playback, void *context);

/* Frees the trace. With `keep`, it finishes the archive and puts it in place, or is false with an
 * error. Otherwise, and after an error, `path` stays as it was. */
bool kp_otf2_close(kp_otf2_trace *trace, bool keep, kp_error *error);

#endif
