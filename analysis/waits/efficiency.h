/* How well a run uses its ranks, in the factors that the POP centre of excellence defines. See
 * docs/waits.md. They describe the whole run, whatever --focus and --ignore have removed. */
#ifndef KP_EFFICIENCY_H
#define KP_EFFICIENCY_H

#include "analysis/line.h"
#include "formats/model/profile.h"

/* Factors run from 0 to 1. A factor or a time that the profile cannot give is NAN. */
typedef struct {
  double parallel; /* the product of the next three */
  double load_balance;
  double serialisation;
  double transfer;
  /* Much MPI time could not be split into waiting and transfer, and was counted as transfer. So
   * `serialisation` is an upper bound, and `transfer` a lower one. */
  bool is_bound;
  /* Nearly all MPI time is on other threads. The main thread's waiting for those cannot be told
   * from work, so the four factors above are unknown. */
  bool is_on_other_threads;

  double gpu_parallel; /* the product of the next three */
  double gpu_load_balance;
  double gpu_copies;
  double gpu_orchestration;

  double elapsed_ns;     /* the longest wall time, less MPI_Init and MPI_Finalize */
  double ideal_ns;       /* what that would be if messages took no time */
  double most_useful_ns; /* time outside MPI, on the rank that has most */
  double mean_useful_ns;
} kp_efficiency;

kp_efficiency kp_efficiency_of(const kp_profile *profile);

/* One factor, for code that lists them all. */
typedef struct {
  const char *key;  /* in JSON and in the gate's rules, such as "load_balance" */
  const char *name; /* for people, such as "load balance" */
  const char *loss; /* ends the sentence "the rest is lost because" */
  bool is_product;  /* of the factors that follow it, up to the next product */
  double value;
  const char *bound; /* "at most ", "at least " or "" */
} kp_factor;

enum { KP_HOST_FACTORS = 4, KP_FACTORS = 8 };

/* The factor with that index, in the order of kp_efficiency. Its texts are constants. */
kp_factor kp_factor_at(const kp_efficiency *efficiency, unsigned index);

/* "Parallel efficiency 62%: load balance 63%, ...", or "" if nothing is known. */
kp_line kp_efficiency_line(const kp_efficiency *efficiency);

#endif
