#include "kpreport/render/html/listing.h"

#include <math.h>
#include <stdlib.h>

#include "formats/model/cost.h"

static void list_all(kp_listing *listing, const kp_outline *outline) {
  const kp_outline_row *others = &outline->rows[KP_OUTLINE_OTHER_THREADS];
  listing->items[listing->count++] = (kp_listed){&outline->rows[KP_OUTLINE_MAIN], KP_NONE};
  if (others->child_count > 0) {
    listing->items[listing->count++] = (kp_listed){others, 0};
  }
  for (uint32_t parent = 0; parent < listing->count; parent++) {
    const kp_outline_row *row = listing->items[parent].row;
    listing->omitted += row->hidden.count;
    for (uint32_t i = 0; i < row->child_count; i++) {
      listing->items[listing->count++] = (kp_listed){&outline->rows[row->first_child + i], parent};
    }
  }
}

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
  return weights[a] != weights[b] ? (weights[a] > weights[b] ? -1 : 1) : (a > b) - (a < b);
}

static bool keep_heaviest(kp_listing *listing, uint32_t ranks, const bool *pinned) {
  double *weights = calloc(listing->count, sizeof *weights);
  uint32_t *order = calloc(listing->count, sizeof *order);
  uint32_t *places = calloc(listing->count, sizeof *places);
  kp_listed *kept = calloc(KP_LISTING_MAX_ROWS, sizeof *kept);
  bool ok = weights && order && places && kept;
  if (ok) {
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
    listing->omitted += listing->count - KP_LISTING_MAX_ROWS;
    listing->count = KP_LISTING_MAX_ROWS;
  }
  free(listing->items);
  listing->items = kept;
  free(weights);
  free(order);
  free(places);
  return ok;
}

bool kp_listing_build(kp_listing *listing, const kp_outline *outline, uint32_t ranks,
                      const bool *pinned) {
  *listing = (kp_listing){.items = calloc(outline->count, sizeof *listing->items)};
  if (!listing->items) {
    return false;
  }
  list_all(listing, outline);
  return listing->count <= KP_LISTING_MAX_ROWS || keep_heaviest(listing, ranks, pinned);
}

void kp_listing_free(kp_listing *listing) {
  free(listing->items);
  *listing = (kp_listing){0};
}
