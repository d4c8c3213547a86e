/* Writes a row's metrics as members of the JSON object that is open. */
#ifndef KP_WRITE_FIELDS_H
#define KP_WRITE_FIELDS_H

#include "formats/base/json_writer.h"
#include "formats/model/profile.h"
#include "kpreport/read/report/fields.h"

/* A STAT of the report, divided by 10^scale; null if none of it is known. */
void kp_json_stat(kp_json *json, const char *key, kp_stat stat, uint32_t ranks, int scale);

void kp_json_fields(kp_json *json, const kp_profile *profile, const kp_field *fields, uint32_t row);

#endif
