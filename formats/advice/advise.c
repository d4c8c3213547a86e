#include "formats/advice.h"

#include <stdlib.h>

bool kp_advise(const kp_profile *profile, kp_findings *findings) {
  *findings = (kp_findings){0};
  return !profile->failed;
}

void kp_findings_free(kp_findings *findings) {
  free(findings->items);
  *findings = (kp_findings){0};
}
