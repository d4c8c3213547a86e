/* Finds the heaviest of some source lines, each of which may come many times. */
#ifndef KP_SITE_WEIGHTS_H
#define KP_SITE_WEIGHTS_H

#include <stddef.h>

#include "formats/model/stack.h"

typedef struct {
  kp_site site;
  double weight;
} kp_weighed_site;

/* All zeros is an empty list. */
typedef struct {
  kp_weighed_site *items;
  size_t count;
} kp_site_weights;

void kp_weigh_site(kp_site_weights *weights, kp_site site, double weight);

/* The site with the largest sum, which has no function if the list is empty. Frees the list. */
kp_weighed_site kp_take_heaviest_site(kp_site_weights *weights);

/* Orders sites by function, line and file, as strcmp would. */
int kp_compare_sites(const kp_site *a, const kp_site *b);

#endif
