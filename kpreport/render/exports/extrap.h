/* The input of Extra-P, which fits models of how each call path scales. */
#ifndef KP_EXTRAP_H
#define KP_EXTRAP_H

#include <stdio.h>

#include "kpreport/query/scaling/study.h"

/* Writes every run of a study that has at least one. Runs with the same rank count are repeated
 * measurements. Failed writes show in the stream's error flag. */
void kp_write_extrap(FILE *out, const kp_study *study);

#endif
