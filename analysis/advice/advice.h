/* What to fix: findings about a profile, for `kpreport advise`, the HTML page and the summary. */
#ifndef KP_ADVICE_H
#define KP_ADVICE_H

#include "formats/model/tree.h"

typedef struct {
  const char *code;
  uint32_t node;    /* row of the profile's nodes; KP_ROOT for the whole run */
  const char *site; /* the backtrace to resolve, borrowed from the profile; "" if none */
  double cost_ns;   /* wall time at stake; 0 where mending it saves none */
  char *subject;    /* the View, kernel or rank to look at */
  char *evidence;   /* one sentence, which names the subject */
  char *remedy;     /* one sentence */
} kp_finding;

enum { KP_MAX_CAVEATS = 9 };

typedef struct {
  kp_finding *items; /* most costly first */
  size_t count;
  /* Sentences on what this run does not allow to be judged; constants. */
  const char *caveats[KP_MAX_CAVEATS];
  size_t caveat_count;
} kp_findings;

/* False when out of memory. The texts hold labels unescaped. Free with kp_findings_free. */
bool kp_advise(const kp_profile *profile, kp_findings *findings);

/* The same for a caller that has the profile's tree. */
bool kp_advise_with_tree(const kp_profile *profile, const kp_tree *tree, kp_findings *findings);

void kp_findings_free(kp_findings *findings);

/* The node of the kernel with the most device time, or KP_NONE. */
uint32_t kp_costliest_gpu_kernel(const kp_profile *profile);

/* The shell command that profiles that kernel with Nsight Compute. The caller frees it; NULL when
 * out of memory. */
char *kp_nsight_command(const kp_profile *profile, uint32_t node);

#endif
