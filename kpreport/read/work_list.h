/* How much work the calls with each label do, as files say. */
#ifndef KP_WORK_LIST_H
#define KP_WORK_LIST_H

#include <stddef.h>

typedef struct {
  double bytes;
  double double_flops;
  double single_flops;
} kp_work;

typedef struct {
  char *label;
  kp_work work;      /* of one call on one rank, or else of one launch */
  unsigned launches; /* those that Nsight Compute measured; 0 if the work is that of a call */
} kp_labelled_work;

/* All zeros is an empty list. It owns its labels. */
typedef struct {
  kp_labelled_work *items;
  size_t count;
} kp_work_list;

#endif
