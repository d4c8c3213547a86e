#include "libkpmpi/base/seccomp.h"

#include <errno.h>
#include <sys/prctl.h>

/* A kernel without seccomp says EINVAL. Any other error is a filter's doing. */
bool kp_is_under_seccomp(void) {
  int mode = prctl(PR_GET_SECCOMP, 0, 0, 0, 0);
  return mode > 0 || (mode < 0 && errno != EINVAL);
}
