/* The nodes of the heat map: those with the most self time, on the host or on the GPU, and that
 * time on each rank. All zeros is a map without nodes. */
#ifndef KP_PAGE_HEAT_H
#define KP_PAGE_HEAT_H

#include "formats/model/cell.h"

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

/* Chooses the rows from the merged profile, which must outlive the map. One rank gets none. */
void kp_heat_start(kp_heat *heat, const kp_profile *profile);

/* Fills in one rank's values in a kp_heat. Safe from several threads. */
void kp_heat_add(const kp_profile *rank, void *context);

/* Drops the rows whose values do not add up to the profile's sum, and returns how many. */
uint32_t kp_heat_finish(kp_heat *heat);

void kp_heat_free(kp_heat *heat);

#endif
