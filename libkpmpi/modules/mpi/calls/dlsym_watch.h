/* A stand-in for dlsym that scans for new libraries first, since a library that has just been
 * opened is asked for a function before it is called. dlopen itself cannot be wrapped: it resolves
 * paths by its caller. */
#ifndef KP_DLSYM_WATCH_H
#define KP_DLSYM_WATCH_H

#include "libkpmpi/modules/mpi/shim/shim.h"

/* NULL on processors that have none. */
const kp_wrapper *kp_dlsym_watch(void);

#endif
