/* Lends a resolver's names to the analysis. */
#ifndef KP_VIEW_SYMBOLS_H
#define KP_VIEW_SYMBOLS_H

#include "analysis/symbols.h"
#include "kpreport/query/sites/sites.h"

static inline kp_stack kp_stack_from_sites(void *sites, const char *backtrace) {
  return kp_sites_stack(sites, backtrace);
}

/* The result lasts as long as `sites`. */
static inline kp_symbols kp_symbols_of(kp_sites *sites) {
  return (kp_symbols){kp_stack_from_sites, sites};
}

#endif
