#include "kpreport/timeline/memory_views.h"

#include "kpreport/cli/messages.h"

int kp_memory_events(kp_args *args) {
  (void)args;
  return kp_complain("the run has no timeline; record one with KPMPI_TIMELINE=1");
}

int kp_memory_over_time(kp_args *args) { return kp_memory_events(args); }
