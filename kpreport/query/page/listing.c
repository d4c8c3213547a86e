#include "kpreport/query/page/listing.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

/* No row weighs more than its parent, so the heaviest rows are a tree. */
static void weigh(const kp_listing *listing, uint32_t ranks, const bool *pinned, double *weights) {
  for (uint32_t i = listing->count; i-- > 0;) {
    const kp_listed *item = &listing->items[i];
    double own =
        fmax(kp_slowest_ns(&item->row->time, ranks), kp_slowest_ns(&item->row->gpu, ranks));
    weights[i] = pinned && pinned[item->row->node] ? INFINITY : fmax(weights[i], own);
    if (i > 0) {
      weights[item->parent] = fmax(weights[item->parent], weights[i]);
    }
  }
}

static int heaviest_first(const void *left, const void *right, void *context) {
  uint32_t a = *(const uint32_t *)left;
  uint32_t b = *(const uint32_t *)right;
  const double *weights = context;
  return weights[a] != weights[b] ? KP_LARGER_FIRST(weights[a], weights[b]) : (int)a - (int)b;
}

static void keep_heaviest(kp_listing *listing, uint32_t ranks, const bool *pinned) {
  double *weights = kp_xcalloc(listing->count, sizeof *weights);
  uint32_t *order = kp_xcalloc(listing->count, sizeof *order);
  uint32_t *places = kp_xcalloc(listing->count, sizeof *places);
  kp_listed *kept = kp_xcalloc(KP_LISTING_MAX_ROWS, sizeof *kept);
  weigh(listing, ranks, pinned, weights);
  for (uint32_t i = 0; i < listing->count; i++) {
    order[i] = i;
  }
  qsort_r(order, listing->count, sizeof *order, heaviest_first, weights);
  for (uint32_t i = 0; i < KP_LISTING_MAX_ROWS; i++) {
    kp_listed item = listing->items[order[i]];
    places[order[i]] = i;
    kept[i] = (kp_listed){item.row, i == 0 ? KP_NONE : places[item.parent]};
  }
  free(listing->items);
  *listing = (kp_listing){kept, KP_LISTING_MAX_ROWS,
                          listing->omitted + listing->count - KP_LISTING_MAX_ROWS};
  free(weights);
  free(order);
  free(places);
}

kp_listing kp_list_outline(const kp_outline *outline, uint32_t ranks, const bool *pinned) {
  kp_listing listing = {.items = kp_xcalloc(outline->count, sizeof *listing.items)};
  const kp_outline_row *others = &outline->rows[KP_OUTLINE_OTHER_THREADS];
  listing.items[listing.count++] = (kp_listed){&outline->rows[KP_OUTLINE_MAIN], KP_NONE};
  if (others->child_count > 0) {
    listing.items[listing.count++] = (kp_listed){others, 0};
  }
  for (uint32_t parent = 0; parent < listing.count; parent++) {
    const kp_outline_row *row = listing.items[parent].row;
    listing.omitted += row->hidden.count;
    for (uint32_t i = 0; i < row->child_count; i++) {
      listing.items[listing.count++] = (kp_listed){&outline->rows[row->first_child + i], parent};
    }
  }
  if (listing.count > KP_LISTING_MAX_ROWS) {
    keep_heaviest(&listing, ranks, pinned);
  }
  return listing;
}
