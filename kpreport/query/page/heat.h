/* The nodes of the heat map: those with the most self time, on the host or on the GPU, and that
 * time on each rank. All zeros is a map without nodes. */
#ifndef KP_PAGE_HEAT_H
#define KP_PAGE_HEAT_H

#include "kpreport/load/selection.h"

enum { KP_HEAT_MAX_ROWS = 20 };

typedef struct {
  uint32_t node;
  kp_metric metric; /* KP_NODE_SELF or KP_NODE_GPU_SELF */
  kp_stat stat;
  uint64_t *values; /* by rising rank */
} kp_heat_row;

typedef struct {
  const kp_profile *profile;
  kp_heat_row rows[KP_HEAT_MAX_ROWS + 1]; /* by falling time on the slowest rank, and a spare */
  uint32_t row_count;
  uint32_t *ranks; /* rising */
  uint32_t rank_count;
} kp_heat;

/* Chooses the rows from the selection's profile, which must outlive the map, and reads their values
 * from the rank files. One rank gets none. False after printing an error; free the map either way.
 */
bool kp_heat_read(kp_heat *heat, const kp_selection *selection, const kp_profile *profile);
void kp_heat_free(kp_heat *heat);

#endif
