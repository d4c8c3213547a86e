/* The runs of a scaling study, for the commands that read one. */
#ifndef KP_STUDY_RUNS_H
#define KP_STUDY_RUNS_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/query/scaling/study.h"

/* Adds every run in the command's paths to `study`, narrowed by its options, and warns of those
 * that are left out. False after printing an error. */
bool kp_load_study(kp_study *study, const kp_args *args);

#endif
