/* Writes a row's metrics as members of the JSON object that is open. */
#ifndef KP_WRITE_FIELDS_H
#define KP_WRITE_FIELDS_H

#include "formats/base/json_writer.h"
#include "formats/model/profile.h"
#include "kpreport/read/report/fields.h"

/* A STAT of the report, divided by 10^scale; null if none of it is known. */
void kp_json_stat(kp_json *json, const char *key, kp_stat stat, uint32_t ranks, int scale);

/* One cell under `key`, unless it is a 0 that the report leaves out. */
void kp_json_cell(kp_json *json, const char *key, const kp_profile *profile, kp_metric metric,
                  uint32_t row);

/* Likewise all cells of a row under their own keys, or only those that are not built in. */
void kp_json_fields(kp_json *json, const kp_profile *profile, kp_table table, uint32_t row);
void kp_json_described_fields(kp_json *json, const kp_profile *profile, kp_table table,
                              uint32_t row);

#endif
