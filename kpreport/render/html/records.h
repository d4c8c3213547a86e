/* Lists in the page's data, as [[name, ...], [value, ...], ...], with the names of their fields
 * written once. A function describes one item, and must give the same fields for each. */
#ifndef KP_HTML_RECORDS_H
#define KP_HTML_RECORDS_H

#include "formats/base/json_writer.h"
#include "kpreport/query/sites/sites.h"

typedef struct {
  kp_json *json;
  enum { KP_RECORD_MEMBERS, KP_RECORD_NAMES, KP_RECORD_VALUES } writes;
} kp_record;

typedef void kp_describe(kp_record *record, size_t index, const void *context);

/* Adds the member `key`: a list of `count` items, which `describe` gets by their index. */
void kp_write_records(kp_json *json, const char *key, size_t count, kp_describe *describe,
                      const void *context);

/* For a lone item: its fields become members of the JSON object that is open. */
static inline kp_record kp_record_of(kp_json *json) { return (kp_record){json, KP_RECORD_MEMBERS}; }

/* Numbers keep no more digits than the page shows. NAN, NULL and KP_NONE are null. */
void kp_field_whole(kp_record *record, const char *name, double value);
void kp_field_count(kp_record *record, const char *name, double value);
void kp_field_percent(kp_record *record, const char *name, double value);
void kp_field_index(kp_record *record, const char *name, uint32_t index);
void kp_field_text(kp_record *record, const char *name, const char *text);

/* A stat's highest value, and the rank that has it. */
void kp_field_highest(kp_record *record, const char *name, const char *rank_name,
                      const kp_stat *stat);

/* "file:line", or the function where that is all that is known. */
void kp_field_site(kp_record *record, const char *name, kp_sites *sites, const char *backtrace);

/* The node's path, shortened for one line. */
void kp_field_path(kp_record *record, const char *name, const kp_profile *profile, uint32_t node);

#endif
