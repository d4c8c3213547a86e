/* Opens the small libraries that bind libkpmpi to one MPI or to CUPTI. */
#ifndef KP_PLUGIN_H
#define KP_PLUGIN_H

#include "formats/base/error.h"

/* The address of `symbol` in kpmpi/<name>.so beside libkpmpi, opened RTLD_LOCAL and never closed;
 * or NULL with the reason. A plugin links nothing of libkpmpi: it is handed a table of functions.
 */
void *kp_plugin_open(const char *name, const char *symbol, kp_error *error);

#endif
