/* The payload of the DESC chunk, in which a file describes its tables and metrics. */
#ifndef KP_DESCRIPTIONS_H
#define KP_DESCRIPTIONS_H

#include "formats/base/varint.h"
#include "formats/model/profile.h"

/* A profile's number for each table and metric of a file, by the file's numbers. It is KP_NO_TABLE
 * or KP_NO_METRIC for what the reader skips. */
typedef struct {
  uint8_t tables[KP_MAX_TABLES];
  uint8_t metrics[KP_MAX_TABLES][KP_MAX_COLUMNS];
} kp_file_schema;

enum { KP_MAX_DESCRIPTIONS_SIZE = (KP_MAX_TABLES + KP_MAX_METRICS) * 4 * KP_MAX_METRIC_NAME };

/* Writes at most KP_MAX_DESCRIPTIONS_SIZE bytes, and returns their end. Async-signal-safe. */
uint8_t *kp_descriptions_write(uint8_t *out, const kp_schema *schema);

/* Sets `file` to what a file without descriptions holds: the built-in tables and metrics. */
void kp_descriptions_assume(kp_file_schema *file);

/* Adds the descriptions to the profile's schema and to `file`. Sets in->bad if they are corrupt. */
void kp_descriptions_read(kp_cursor *in, kp_profile *profile, kp_file_schema *file);

#endif
