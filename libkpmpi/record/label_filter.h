/* The FILTER option. */
#ifndef KP_LABEL_FILTER_H
#define KP_LABEL_FILTER_H

#include "formats/model/schema.h"

/* A pattern that does not compile gets a warning, and everything is recorded. Returns whether there
 * is a filter. */
bool kp_filter_start(const char *pattern);

/* An unnamed kernel matches by its mangled or its readable name. */
bool kp_filter_matches(kp_kind kind, const char *label);

#endif
