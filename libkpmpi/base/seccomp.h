/* A seccomp filter may kill the process for a system call that it does not allow, and nobody can
 * ask it which those are. Under a filter, the library keeps to the calls that systemd allows an
 * ordinary service (@system-service), unless the user asks for more. */
#ifndef KP_SECCOMP_H
#define KP_SECCOMP_H

#include <stdbool.h>

/* Whether the calling thread runs under a filter. A program can install one at any time. */
bool kp_is_under_seccomp(void);

#endif
