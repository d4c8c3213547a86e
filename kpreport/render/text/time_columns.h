/* The columns of the trees and of the flat profile. Each table fills those that it needs. */
#ifndef KP_TIME_COLUMNS_H
#define KP_TIME_COLUMNS_H

#include "kpreport/render/text/grid.h"

enum { PEAK_COLUMNS = 3 };

enum {
  TIME,
  WALL_SHARE,
  MARKS,
  GPU,
  GPU_SHARE,
  KERNELS,
  MPI,
  OTHER,
  SELF,
  MIN,
  MAX,
  IMBALANCE,
  SLOWEST,
  RATE,
  CALLS,
  PER_CALL,
  BYTES,
  PEAK,
  KIND = PEAK + PEAK_COLUMNS,
  NAME,
  SITE,
  COLUMN_COUNT
};

static const kp_grid_column time_columns[COLUMN_COUNT + 1] = {
    [TIME] = {"time", KP_GRID_FIGURE, 0},
    [WALL_SHARE] = {"wall%", KP_GRID_FIGURE, 0},
    [MARKS] = {"", KP_GRID_WORD, 0},
    [GPU] = {"gpu", KP_GRID_FIGURE, 0},
    [GPU_SHARE] = {"gpu%", KP_GRID_FIGURE, 3},
    [KERNELS] = {"kernels", KP_GRID_FIGURE, 4},
    [MPI] = {"mpi", KP_GRID_FIGURE, 4},
    [OTHER] = {"other", KP_GRID_FIGURE, 12},
    [SELF] = {"self", KP_GRID_FIGURE, 7},
    [MIN] = {"min", KP_GRID_FIGURE, 10},
    [MAX] = {"max", KP_GRID_FIGURE, 10},
    [IMBALANCE] = {"imbal", KP_GRID_FIGURE, 1},
    [SLOWEST] = {"slowest", KP_GRID_FIGURE, 1},
    [RATE] = {"kernels/s", KP_GRID_FIGURE, 11},
    [CALLS] = {"calls", KP_GRID_FIGURE, 2},
    [PER_CALL] = {"per call", KP_GRID_FIGURE, 4},
    [BYTES] = {"bytes", KP_GRID_FIGURE, 9},
    [PEAK] = {"peak", KP_GRID_FIGURE, 6},
    [PEAK + 1] = {"peak", KP_GRID_FIGURE, 6},
    [PEAK + 2] = {"peak", KP_GRID_FIGURE, 6},
    [KIND] = {"kind", KP_GRID_WORD, 8},
    [NAME] = {"name", KP_GRID_LABEL, 0},
    [SITE] = {"site", KP_GRID_LABEL, 0}};

#endif
