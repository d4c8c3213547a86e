/* What to fix: findings about a profile, for `kpreport advise`, the HTML page and the summary. */
#ifndef KP_ADVICE_H
#define KP_ADVICE_H

#include "analysis/symbols.h"
#include "formats/model/tree.h"

typedef struct {
  const char *code;
  uint32_t node;        /* row of the profile's nodes; KP_ROOT for the whole run */
  const char *site;     /* the backtrace to resolve; "" if none */
  double cost_ns;       /* wall time at stake; 0 where mending it saves none */
  const char *subject;  /* the View, kernel or rank to look at */
  const char *evidence; /* a sentence or two, which name the subject */
  const char *remedy;   /* likewise, and a constant */
  const char *function; /* the host function that is the cause, or NULL */
  bool may_save_more;   /* the cost rests on waiting of which only a lower bound is known */
} kp_finding;

enum { KP_MAX_CAVEATS = 16 };

typedef struct {
  kp_finding *items; /* most costly first */
  size_t count;
  /* Sentences on what this run does not allow to be judged; constants. */
  const char *caveats[KP_MAX_CAVEATS];
  size_t caveat_count;
  double unexplained_ns; /* wall time outside kernels and copies that no finding accounts for */
  char *unexplained;     /* sentences on where it lies; NULL if it is under a tenth of the run */
} kp_findings;

/* Applies every rule to the profile, whose tree is `tree`. The texts hold labels unescaped. False
 * when out of memory, and then there is nothing to free. */
bool kp_advise(const kp_profile *profile, const kp_tree *tree, kp_findings *findings);

/* The same with the names of sampled functions, which a job does not have. The findings then borrow
 * from the symbols. */
bool kp_advise_with_symbols(const kp_profile *profile, const kp_tree *tree,
                            const kp_symbols *symbols, kp_findings *findings);
void kp_findings_free(kp_findings *findings);

#endif
