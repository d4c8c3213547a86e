/* The table in which TUNE records its searches. A row's key is the node at which the values were
 * first asked for, the subject (the kernel or the variables, and their context) and one choice of
 * values. Figures are sums over the ranks. See docs/tuning.md. */
#ifndef KP_TUNING_TABLE_H
#define KP_TUNING_TABLE_H

#include "formats/model/schema.h"

/* The choice that leaves the values to the program or to Kokkos. */
#define KP_DEFAULT_CHOICE "default"

enum {
  KP_TUNING_TRIALS,       /* timed calls, also those of earlier runs that this one went on from */
  KP_TUNING_TRIAL_TIME,   /* of all of them */
  KP_TUNING_FASTEST,      /* of any of them */
  KP_TUNING_CHOSEN,       /* ranks that settled on it; the rest is only about those */
  KP_TUNING_FROM_FILE,    /* ranks that took it and its times from the file, and did not time it */
  KP_TUNING_CHOSEN_TIME,  /* its typical time in the final rounds */
  KP_TUNING_DEFAULT_TIME, /* the default's in the same rounds; 0 if that cannot be tried */
  KP_TUNING_SETTLED_CALLS,
  KP_TUNING_COLUMNS
};

/* The columns lack the number of their table. */
extern const kp_table_info kp_tuning_table;
extern const kp_metric_info kp_tuning_columns[KP_TUNING_COLUMNS];

#endif
