/* Preloaded, it makes the C library call itself one from before close_range. */
#include <gnu/libc-version.h>

const char *gnu_get_libc_version(void) { return "2.31"; }
