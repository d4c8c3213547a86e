/* What CHECK found: the Views that came to hold a NaN or an infinity. */
#ifndef KP_QUERY_NON_FINITE_H
#define KP_QUERY_NON_FINITE_H

#include "formats/model/non_finite.h"
#include "formats/model/profile.h"

/* The texts belong to the profile. The members are those of formats/model/non_finite.h. */
typedef struct {
  uint32_t node;
  uint32_t rank;
  const char *view;
  const char *value;
  const char *type;
  const char *stack;
  kp_non_finite_moment moment;
  uint64_t call;
  uint64_t index;
  uint64_t count;
  uint64_t elements;
  uint64_t clock_us;
  bool may_be_integer; /* the value is KP_NAN_OR_INTEGER */
} kp_non_finite;

typedef struct {
  kp_non_finite
      *items; /* the earliest first, but those that may be integers last; the caller frees them */
  size_t count;
  uint64_t checked_views; /* of all ranks */
  uint64_t scans;         /* likewise */
} kp_non_finite_list;

/* Whether the run was recorded with CHECK. */
bool kp_was_checked(const kp_profile *profile);

kp_non_finite_list kp_non_finite_of(const kp_profile *profile);

/* The setting of KPMPI_DUMP that writes the View around that call. The caller frees it. */
char *kp_dump_setting(const kp_profile *profile, const kp_non_finite *finding);

#endif
