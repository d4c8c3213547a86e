/* The figures of a host's ranks, in memory that they share. Each rank adds its own from its
 * snapshot thread, with no lock, and any of them may write all of them out. */
#ifndef KP_PROMETHEUS_FIGURES_H
#define KP_PROMETHEUS_FIGURES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A name is never dropped, so these bound the series of a host over the whole run. */
enum { KP_MOST_NAMES = 64, KP_NAME_SLOTS = 256, KP_NAME_SIZE = 128, KP_MOST_HOST_RANKS = 2048 };

/* A kernel, copy, region or MPI call, summed over its paths and over the host's ranks. */
typedef struct {
  _Atomic uint64_t key; /* 0 while the slot is free */
  atomic_bool is_ready; /* the next two have been written */
  uint8_t kind;
  char name[KP_NAME_SIZE]; /* valid UTF-8 without control characters */
  _Atomic uint64_t calls;
  _Atomic uint64_t time_ns;
  _Atomic uint64_t device_ns;
} kp_named_figures;

typedef enum {
  KP_FIGURE_WALL,
  KP_FIGURE_KERNEL_TIME,
  KP_FIGURE_MPI_TIME,
  KP_FIGURE_LAUNCHES,
  KP_FIGURE_RESIDENT,
  KP_FIGURE_VIEWS,
  KP_FIGURE_STALLED,
  KP_RANK_FIGURES
} kp_rank_figure;

typedef struct {
  atomic_bool is_ready;
  uint32_t rank;
  _Atomic uint64_t values[KP_RANK_FIGURES];
} kp_rank_figures;

typedef struct {
  _Atomic uint32_t ranks_joined;
  _Atomic uint32_t ranks_at_work;
  _Atomic uint32_t name_count;
  _Atomic uint64_t round_written;
  kp_named_figures names[KP_NAME_SLOTS];
  kp_rank_figures ranks[KP_MOST_HOST_RANKS];
} kp_host_figures;

/* Makes `host` the place to which this rank adds its figures, from the start of the run. */
void kp_figures_join(kp_host_figures *host);

/* Brings this rank's figures there up to date. */
void kp_figures_publish(void);

/* Returns whether this rank was the last one at work there. */
bool kp_figures_leave(void);

#endif
