/* The samples of a run, summed by function or by source line. A sample stands for its period, so
 * all figures are estimates. */
#ifndef KP_VIEW_FUNCTIONS_H
#define KP_VIEW_FUNCTIONS_H

#include "analysis/sampled_time.h"
#include "kpreport/query/sites/sites.h"

/* `self` and `total` are time on the CPU. All but `total` count the samples that are charged to the
 * function, and so include the library code beneath it. */
typedef struct {
  kp_site site; /* of a function, its hottest line */
  kp_stat self;
  kp_stat total;   /* with the functions that it calls; not for a line */
  kp_stat outside; /* the part of `self` outside kernels, copies, fences and MPI calls */
  kp_stat system;  /* the part of `self` in the operating system */
  kp_stat core_wait;
  kp_stat blocked;
  kp_stat off_cpu; /* the two together */
  kp_stat workers; /* CPU time of helper threads, such as OpenMP's */
  kp_stat read_bytes;
  kp_stat written_bytes;
  const char *library; /* the library function with over half of its time, or NULL */
  const char *label;   /* of the nodes with the most of its time; NULL if none is charged to it */
} kp_function;

typedef struct {
  kp_function *items; /* by falling `self`, then `total` */
  size_t count;
} kp_functions;

/* For `places`: the samples in every kp_place, where others give `1 << place`. */
enum { KP_ALL_PLACES = (1 << KP_PLACE_COUNT) - 1 };

/* The caller frees `items`. They borrow from the resolver. */
kp_functions kp_functions_of(const kp_profile *profile, kp_sites *sites, unsigned places);
kp_functions kp_hot_lines_of(const kp_profile *profile, kp_sites *sites, unsigned places);

/* Sorts them by falling time off the CPU. */
void kp_sort_by_time_off_cpu(kp_functions *functions);

/* One sentence on why the profile has no samples, or NULL if it has some. */
const char *kp_why_no_samples(const kp_profile *profile);

#endif
