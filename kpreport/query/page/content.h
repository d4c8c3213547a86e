/* All that the page of `kpreport html` shows. */
#ifndef KP_PAGE_CONTENT_H
#define KP_PAGE_CONTENT_H

#include "kpreport/query/page/changes.h"
#include "kpreport/query/page/heat.h"
#include "kpreport/query/page/listing.h"
#include "kpreport/query/roofline/roofline.h"
#include "kpreport/query/sites/node_lines.h"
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
  /* The trees of query/views/shown_trees.h, or NULL. Where there is the first, the rows of
   * `top_down` are its nodes, which start with those of the profile. */
  kp_profile *by_regions;
  kp_profile *by_calls;
  kp_node_lines lines;
  kp_outline top_down;
  kp_outline calls;
  kp_listing call_rows;
  kp_listing top_down_rows;
  kp_listing bottom_up_rows;
  uint32_t *places; /* by node: its place in top_down_rows, or KP_NONE */
} kp_page_content;

/* False after printing an error. Either way, kp_page_content_free frees what is not borrowed. */
bool kp_page_content_read(kp_page_content *page);
void kp_page_content_free(kp_page_content *page);

#endif
