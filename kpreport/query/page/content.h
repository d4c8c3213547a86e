/* All that the page of `kpreport html` shows. */
#ifndef KP_PAGE_CONTENT_H
#define KP_PAGE_CONTENT_H

#include "kpreport/query/page/changes.h"
#include "kpreport/query/page/heat.h"
#include "kpreport/query/page/listing.h"
#include "kpreport/query/roofline/roofline.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/query/timeline/usage.h"
#include "kpreport/query/views/advice.h"

typedef struct {
  /* The caller sets these five, which are borrowed, and kp_page_content_read the rest. */
  const kp_selection *selection;
  const kp_profile *profile;
  const kp_profile *base; /* NULL without --base */
  kp_sites *sites;
  kp_roofline roofline;
  kp_heat heat;
  kp_usage usage;
  kp_outline bottom_up;
  kp_advice advice;
  kp_path_changes changes;
  kp_outline top_down;
  kp_listing top_down_rows;
  kp_listing bottom_up_rows;
  uint32_t *places; /* by node: its place in top_down_rows, or KP_NONE */
} kp_page_content;

/* False after printing an error. Either way, kp_page_content_free frees what is not borrowed. */
bool kp_page_content_read(kp_page_content *page);
void kp_page_content_free(kp_page_content *page);

#endif
