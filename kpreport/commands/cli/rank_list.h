/* The value of --ranks. */
#ifndef KP_RANK_LIST_H
#define KP_RANK_LIST_H

#include "kpreport/load/input.h"

/* Fills `set` with the ranks of `run` that a list such as "0,4-7" names. False with an error if the
 * list is malformed or names another rank. The caller frees the set either way. */
bool kp_parse_rank_list(const char *text, const kp_run *run, kp_rank_set *set, kp_error *error);

#endif
