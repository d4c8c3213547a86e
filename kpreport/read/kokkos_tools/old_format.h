/* What the readers of the kokkos-tools formats share. */
#ifndef KP_OLD_FORMAT_H
#define KP_OLD_FORMAT_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

/* The code of warnings about the file itself, which are printed with its name when it is read. */
#define KP_READER_WARNING_CODE "log-content"

/* Finds or adds the node, under the label that kpmpi would have given it. */
uint32_t kp_add_old_node(kp_profile *profile, uint32_t parent, const char *name, size_t length,
                         kp_kind kind);

/* False with an error once a table has reached the limit on rows, or memory has run out. */
bool kp_old_profile_has_room(const kp_profile *profile, kp_error *error);

/* Marks each figure as unknown but for those listed, up to KP_METRIC_COUNT. */
void kp_mark_unknown_but(kp_profile *profile, const kp_metric *known);

#endif
