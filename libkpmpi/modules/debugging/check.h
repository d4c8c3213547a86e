/* CHECK: looks for NaNs and infinities in Views. But for kp_check_start and kp_check_finish, these
 * are called under the module's lock. */
#ifndef KP_CHECK_H
#define KP_CHECK_H

#include "formats/model/non_finite.h"
#include "libkpmpi/modules/debugging/views.h"
#include "libkpmpi/record/node.h"

/* Reads the option and declares the table of findings. False if there is nothing to check. */
bool kp_check_start(void);

/* Whether Views of that label are to be checked. */
bool kp_check_picks(const char *label);

/* Takes a View that has just been allocated. What it holds so far is never reported. */
void kp_check_add(kp_view *view);

/* Whether a scan would look at any View. */
bool kp_check_has_work(void);

/* A moment at the begin or the end of a kernel or copy. */
typedef struct {
  const kp_node *node;
  uint64_t call; /* from 1, among the calls of the node's label */
  kp_non_finite_moment moment;
  bool is_fenced; /* so CUDA Views can be read */
} kp_check_point;

typedef struct {
  bool is_complete; /* every View was read */
  bool has_findings;
} kp_check_result;

/* Scans the Views, and prints and records each label that has come to hold such a value. */
kp_check_result kp_check_views(kp_check_point point);

/* At the end of the run: says so if the pattern never matched. */
void kp_check_finish(void);

#endif
