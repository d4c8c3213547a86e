#include "analysis/waits/other_bounds.h"

#include <math.h>

#include "formats/model/wait_tables.h"

kp_efficiency kp_other_bounds_of(const kp_profile *profile) {
  kp_efficiency other = kp_efficiency_of(profile);
  if (other.is_bound) {
    double unsplit = (double)kp_get(profile, kp_wait_tables_of(&profile->schema).all_unsplit, 0);
    other.ideal_ns = fmin(other.ideal_ns + unsplit, other.elapsed_ns);
    other.serialisation = other.most_useful_ns / other.ideal_ns;
    other.transfer = other.ideal_ns / other.elapsed_ns;
  }
  return other;
}
