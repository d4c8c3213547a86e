/* What the process has loaded, found without a request to the file system. */
#ifndef KP_LOADS_H
#define KP_LOADS_H

#include <stdbool.h>

/* How many libraries so far: a cheap way to notice a new one. */
unsigned long long kp_load_count(void);

/* Whether a library's file name begins with `start`. dlopen with RTLD_NOLOAD would first try every
 * folder of the library path, which all ranks may share. */
bool kp_is_loaded(const char *start);

#endif
