/* Keeps labels such as "step 17" from filling the memory. Labels in one place that differ only in
 * their numbers are a family. Once a family is full, all further members share one entry, whose
 * label has "[n]" for each number. Any thread may call these functions. */
#ifndef KP_NUMBERED_H
#define KP_NUMBERED_H

#include "libkpmpi/record/node.h"

typedef struct {
  uint32_t members;
  void *shared; /* the caller's entry for all further members, NULL until the caller sets it */
} kp_family;

/* For a label that has no entry yet. Returns its family if that is full, and otherwise counts it as
 * a member and returns NULL. `place` is any number that stands for where the label is used, and
 * `entries` is how many entries of its sort there are in all places together. */
kp_family *kp_full_family_of(const char *label, size_t length, uint64_t place, uint32_t entries);

/* The label for a full family's shared entry, or NULL if there is no room for it. The first call
 * warns that labels are folded at `node`, which may be NULL. */
const kp_label *kp_shared_label(const char *label, size_t length, const kp_node *node);

#endif
