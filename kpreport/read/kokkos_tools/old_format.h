/* What the readers of the kokkos-tools formats share. */
#ifndef KP_OLD_FORMAT_H
#define KP_OLD_FORMAT_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

/* The code of warnings about the file itself, which are printed with its name when it is read. */
#define KP_READER_WARNING_CODE "log-content"

/* No time in a file is taken to be longer than this, which is 30 years. */
#define KP_MAX_OLD_SECONDS 1e9

/* False with an error once a table has reached the limit on rows. */
bool kp_old_profile_has_room(const kp_profile *profile, kp_error *error);

/* Marks each figure as unknown but for those listed, up to KP_METRIC_COUNT. */
void kp_mark_unknown_but(kp_profile *profile, const kp_metric *known);

#endif
