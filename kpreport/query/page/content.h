/* All that the page of `kpreport html` shows. */
#ifndef KP_PAGE_CONTENT_H
#define KP_PAGE_CONTENT_H

#include "kpreport/query/page/changes.h"
#include "kpreport/query/page/heat.h"
#include "kpreport/query/page/listing.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/query/timeline/usage.h"
#include "kpreport/query/views/advice.h"

typedef struct {
  /* The command sets these, which are borrowed, */
  const kp_profile *profile;
  const kp_profile *base; /* NULL without --base */
  kp_sites *sites;
  const char *focus; /* the values of the options that narrowed the run, or NULL */
  const char *ignore;
  const char *ranks;
  bool read_by_rank;
  /* and fills in these from the rank files. */
  kp_heat heat;
  kp_usage usage;
  kp_outline bottom_up;
  /* kp_page_content_finish computes the rest. */
  kp_advice advice;
  kp_path_changes changes;
  kp_outline top_down;
  kp_listing top_down_rows;
  kp_listing bottom_up_rows;
  uint32_t *places; /* by node: its place in top_down_rows, or KP_NONE */
} kp_page_content;

/* The limits for `bottom_up`. It can have a row for each step of each path, so a large profile gets
 * a threshold. */
kp_limits kp_page_caller_limits(const kp_profile *profile);

void kp_page_content_finish(kp_page_content *page);

/* Frees all but what is borrowed, finished or not. */
void kp_page_content_free(kp_page_content *page);

#endif
