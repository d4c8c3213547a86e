/* What the flat profile shows of a label beyond its row in the table of labels. */
#ifndef KP_FLAT_H
#define KP_FLAT_H

#include "formats/model/profile.h"

typedef struct {
  uint32_t node;  /* its costliest path; KP_ROOT if a damaged profile has lost them all */
  double tool_ns; /* the tool's own time on all of its paths, summed over ranks */
} kp_label_paths;

/* One for each row of the table of labels. The caller frees them. */
kp_label_paths *kp_paths_of_labels(const kp_profile *profile);

#endif
