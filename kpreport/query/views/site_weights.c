#include "kpreport/query/views/site_weights.h"

#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

void kp_weigh_site(kp_site_weights *weights, kp_site site, double weight) {
  weights->items = kp_xgrow(weights->items, weights->count, sizeof *weights->items);
  weights->items[weights->count++] = (kp_weighed_site){site, weight};
}

static int compare_texts(const char *a, const char *b) {
  return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

int kp_compare_sites(const kp_site *a, const kp_site *b) {
  int order = compare_texts(a->function, b->function);
  if (order != 0) {
    return order;
  }
  KP_ORDER_BY(a->line, b->line)
  return compare_texts(a->file, b->file);
}

static int by_site(const void *left, const void *right) {
  return kp_compare_sites(&((const kp_weighed_site *)left)->site,
                          &((const kp_weighed_site *)right)->site);
}

kp_weighed_site kp_take_heaviest_site(kp_site_weights *weights) {
  kp_weighed_site heaviest = {0};
  if (weights->count > 0) {
    qsort(weights->items, weights->count, sizeof *weights->items, by_site);
  }
  for (size_t next = 0; next < weights->count;) {
    kp_weighed_site sum = weights->items[next++];
    while (next < weights->count && by_site(&sum, &weights->items[next]) == 0) {
      sum.weight += weights->items[next++].weight;
    }
    if (!heaviest.site.function || sum.weight > heaviest.weight) {
      heaviest = sum;
    }
  }
  free(weights->items);
  *weights = (kp_site_weights){0};
  return heaviest;
}
