/* The messages of LDMS's stream kokkos-perf-data, as its store kokkos_appmon takes them. */
#ifndef KP_LDMS_H
#define KP_LDMS_H

#include <stdio.h>

#include "kpreport/query/live/look.h"

/* Writes a line for each rank and each kernel that it has called between the two looks. With a
 * `job_id` of 0 it uses the number of the Slurm job, if the run's id holds that. */
void kp_write_ldms(FILE *out, const kp_look *earlier, const kp_look *later, uint64_t job_id);

#endif
