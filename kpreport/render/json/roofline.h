/* The JSON of `kpreport roofline` and `kpreport ceilings`: see docs/roofline.md. */
#ifndef KP_JSON_ROOFLINE_H
#define KP_JSON_ROOFLINE_H

#include "formats/base/json_writer.h"
#include "kpreport/query/roofline/roofline.h"

/* Each writes one object, under `key` or for NULL at the top. */
void kp_json_roofline(kp_json *json, const char *key, const kp_profile *profile,
                      const kp_roofline *roofline);
void kp_json_ceilings(kp_json *json, const char *key, const kp_ceilings *ceilings);

#endif
