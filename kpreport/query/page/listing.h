/* The rows of an outline that go into the page: all of them, or the costliest where there are too
 * many. */
#ifndef KP_PAGE_LISTING_H
#define KP_PAGE_LISTING_H

#include "analysis/outline.h"

enum { KP_LISTING_MAX_ROWS = 20000 };

typedef struct {
  const kp_outline_row *row;
  uint32_t parent; /* its place in the listing; KP_NONE for the first */
} kp_listed;

/* The main root comes first, with that of the other threads among its children, and a parent comes
 * before its children. */
typedef struct {
  kp_listed *items;
  uint32_t count;
  uint32_t omitted;
} kp_listing;

/* Rows of the nodes for which `pinned` is true are kept before all others; it may be NULL. The
 * outline must outlive the listing, and the caller frees `items`. */
kp_listing kp_list_outline(const kp_outline *outline, uint32_t ranks, const bool *pinned);

#endif
