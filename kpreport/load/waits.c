#include "kpreport/load/waits.h"

#include "analysis/waits/adopt.h"
#include "analysis/waits/resolve.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/run.h"

/* A merged file of all ranks spares reading each rank's. NULL if the run cannot be read. */
static kp_profile *load_whole(const kp_run *run) {
  kp_run whole = *run;
  const kp_source *merged = run->count > run->rank_count ? run->sources[run->rank_count] : NULL;
  if (merged && merged->committed && merged->ranks == run->run_ranks) {
    whole.sources += run->rank_count;
    whole.count -= run->rank_count;
    whole.rank_count = 0;
  }
  kp_error error;
  return kp_run_load(&whole, &(kp_load_options){.quiet = true}, &error);
}

void kp_load_waits(const kp_run *run, const kp_load_options *options, bool lacks_nodes,
                   kp_profile *profile) {
  if (!kp_waits_are_unresolved(profile) ||
      (options->may_gain_ranks && profile->head.ranks < profile->head.run_ranks)) {
    return;
  }
  kp_profile *whole = options->ranks || lacks_nodes ? load_whole(run) : NULL;
  if (whole && lacks_nodes) {
    whole = kp_allocated(options->transform(whole, options->context));
  }
  kp_check_memory(whole ? kp_adopt_waits(profile, whole) : kp_resolve_waits(profile));
  kp_profile_free(whole);
}
