/* The table in which CHECK records the Views that came to hold a NaN or an infinity. A row's key is
 * the kernel or copy, the View's label and the rank. See docs/debugging.md. */
#ifndef KP_NON_FINITE_H
#define KP_NON_FINITE_H

#include "formats/model/schema.h"

/* Figures of each rank. */
#define KP_CHECKED_VIEWS "checked_views"
#define KP_VIEW_SCANS "view_scans"

enum {
  KP_NON_FINITE_CALL,   /* from 1, among the rank's calls of that label */
  KP_NON_FINITE_MOMENT, /* the `name` of a kp_non_finite_wording */
  KP_NON_FINITE_INDEX,  /* of the first such element, counted in memory */
  KP_NON_FINITE_VALUE,
  KP_NON_FINITE_TYPE,
  KP_NON_FINITE_COUNT,    /* of such elements */
  KP_NON_FINITE_ELEMENTS, /* of the whole View */
  KP_NON_FINITE_CLOCK,    /* microseconds since 1970 */
  KP_NON_FINITE_STACK,    /* of that call */
  KP_NON_FINITE_COLUMNS
};

/* The KP_NON_FINITE_VALUE of bits that arithmetic does not make, and that -1 and the like have. */
#define KP_NAN_OR_INTEGER "NaN (or a negative integer)"

/* The columns lack the number of their table. */
extern const kp_table_info kp_non_finite_table;
extern const kp_metric_info kp_non_finite_columns[KP_NON_FINITE_COLUMNS];

/* When the value was first seen. */
typedef enum {
  KP_NON_FINITE_AFTER,  /* at the call's end, and not at its begin */
  KP_NON_FINITE_BEFORE, /* at its begin */
  KP_NON_FINITE_BY_END, /* at its end, but other work cannot be ruled out */
  KP_NON_FINITE_MOMENTS
} kp_non_finite_moment;

typedef struct {
  const char *name;
  const char *preposition; /* that goes before "call 3" */
  const char *meaning;     /* a clause */
} kp_non_finite_wording;

extern const kp_non_finite_wording kp_non_finite_wordings[KP_NON_FINITE_MOMENTS];

#endif
