/* The nodes of the heat map: those with the most self time, on the host or on the GPU, and that
 * time on each rank. The caller frees it with kp_heat_free, also after a failure. */
#ifndef KP_HTML_HEAT_H
#define KP_HTML_HEAT_H

#include "kpreport/commands/cli/selection.h"

enum { KP_HEAT_MAX_ROWS = 20 };

typedef struct {
  uint32_t node;
  kp_metric metric; /* KP_NODE_SELF or KP_NODE_GPU_SELF */
  kp_stat stat;
} kp_heat_row;

typedef struct {
  kp_heat_row rows[KP_HEAT_MAX_ROWS]; /* by falling time on the slowest rank */
  uint32_t row_count;                 /* 0 for a single rank */
  uint32_t rank_count;
  uint64_t *values; /* row after row, each by rising rank */
} kp_heat;

/* Reads the rank files again. `profile` is what the selection loaded from them. False after
 * printing an error. */
bool kp_heat_load(kp_heat *heat, const kp_selection *selection, const kp_profile *profile);
void kp_heat_free(kp_heat *heat);

#endif
