/* The options that tell the roofline each kernel's work and the machine's ceilings. */
#ifndef KP_WORK_OPTIONS_H
#define KP_WORK_OPTIONS_H

#include "kpreport/commands/cli/request.h"
#include "kpreport/query/roofline/roofline.h"

extern const kp_option kp_work_options[]; /* --work and --ceilings */

/* Reads their files, and works out the request's roofline, which the caller frees with
 * kp_roofline_free. False after printing an error, and `roofline` is then left alone. */
bool kp_roofline_for(const kp_request *request, kp_roofline *roofline);

#endif
