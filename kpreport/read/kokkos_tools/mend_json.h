/* The kokkos-tools profilers print their JSON line by line, and it is not always valid: labels are
 * not escaped, a figure may be nan, and before November 2020 the timer's had stray commas and no
 * outer braces. */
#ifndef KP_MEND_JSON_H
#define KP_MEND_JSON_H

#include "kpreport/base/file.h"

/* Replaces such text by valid JSON with the same lines. Text that is valid stays as it is. */
void kp_mend_tool_json(kp_bytes *bytes);

#endif
