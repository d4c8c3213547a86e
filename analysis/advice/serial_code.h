/* Words the finding outside-kernels: which code it is, what it does, and what helps. */
#ifndef KP_ADVICE_SERIAL_CODE_H
#define KP_ADVICE_SERIAL_CODE_H

#include "analysis/advice/host_code.h"

typedef struct {
  kp_code_scope scope; /* without a function, it is all that is left of the node's label */
  uint32_t node;       /* the path that has most of it */
  double time;
  double cost;        /* the part of that time in which no kernel ran elsewhere */
  double in_mpi;      /* the time of the MPI calls that it makes, if that is known */
  const char *remedy; /* NULL for the one that fits what the samples show */
} kp_serial_code;

/* Adds the finding. If the same code already is the cause of an imbalance, the two become one. */
void kp_report_serial_code(kp_adviser *adviser, const kp_serial_code *code);

#endif
