/* A row of a bottom-up outline that adds up several paths has only its mean in a merged profile.
 * This gets its spread over the ranks from a second pass over them. */
#ifndef KP_CALLERS_H
#define KP_CALLERS_H

#include <pthread.h>

#include "analysis/outline.h"

/* Makes a new profile from another, as kp_sts_profile does. */
typedef kp_profile *kp_conversion(const kp_profile *profile);

typedef struct {
  kp_outline *outline;
  const kp_profile *merged;
  kp_conversion *convert;
  uint32_t *places; /* by node of the merged profile: its place among the sources, plus one */
  struct kp_row_spread
      *rows; /* those that lack their spread; if none do, the pass can be skipped */
  uint32_t row_count;
  uint32_t ranks_seen;
  pthread_mutex_t lock;
} kp_spread_pass;

/* `outline` is that of `merged`, which is the run after `convert` unless that is NULL. */
void kp_spread_pass_start(kp_spread_pass *pass, kp_outline *outline, const kp_profile *merged,
                          kp_conversion *convert);

/* Adds one rank, as it was loaded, to a kp_spread_pass. Safe from several threads. */
void kp_spread_pass_add(const kp_profile *rank, void *context);

/* If every rank was added, completes the outline's rows. Frees the pass either way. */
void kp_spread_pass_finish(kp_spread_pass *pass);

#endif
