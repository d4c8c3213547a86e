#include "kpreport/render/html/records.h"

#include <math.h>

#include "formats/model/label.h"

enum { PATH_WIDTH = 160 };

void kp_write_records(kp_json *json, const char *key, size_t count, kp_describe *describe,
                      const void *context) {
  kp_json_array(json, key);
  for (size_t line = 0; count > 0 && line <= count; line++) {
    kp_record record = {json, line == 0 ? KP_RECORD_NAMES : KP_RECORD_VALUES};
    kp_json_array(json, NULL);
    describe(&record, line == 0 ? 0 : line - 1, context);
    kp_json_end_array(json);
  }
  kp_json_end_array(json);
}

void kp_field_text(kp_record *record, const char *name, const char *text) {
  kp_json_string(record->json, record->writes == KP_RECORD_MEMBERS ? name : NULL,
                 record->writes == KP_RECORD_NAMES ? name : text);
}

static void put_number(kp_record *record, const char *name, double value, int decimals) {
  if (record->writes == KP_RECORD_NAMES) {
    kp_field_text(record, name, NULL);
  } else {
    kp_json_scaled(record->json, record->writes == KP_RECORD_MEMBERS ? name : NULL,
                   round(value * pow(10, decimals)), decimals);
  }
}

void kp_field_whole(kp_record *record, const char *name, double value) {
  put_number(record, name, value, 0);
}

void kp_field_count(kp_record *record, const char *name, double value) {
  put_number(record, name, value, 6);
}

void kp_field_percent(kp_record *record, const char *name, double value) {
  put_number(record, name, value, 1);
}

void kp_field_index(kp_record *record, const char *name, uint32_t index) {
  kp_field_whole(record, name, index == KP_NONE ? NAN : (double)index);
}

void kp_field_highest(kp_record *record, const char *name, const char *rank_name,
                      const kp_stat *stat) {
  bool has_rank = !(stat->unknown & KP_UNKNOWN_MAX_RANK) && stat->sum > 0;
  kp_field_whole(record, name, kp_stat_max(stat));
  kp_field_index(record, rank_name, has_rank ? stat->max_rank : KP_NONE);
}

void kp_field_site(kp_record *record, const char *name, kp_sites *sites, const char *backtrace) {
  kp_site site;
  char line[sizeof(kp_shown_label) + 16];
  if (!kp_sites_resolve(sites, backtrace, &site)) {
    kp_field_text(record, name, NULL);
  } else if (site.file) {
    snprintf(line, sizeof line, "%s:%u", kp_label_tail(site.file, 100).text, site.line);
    kp_field_text(record, name, line);
  } else {
    kp_field_text(record, name, kp_label_short(site.function, 80).text);
  }
}

void kp_field_path(kp_record *record, const char *name, const kp_profile *profile, uint32_t node) {
  kp_field_text(record, name,
                node == KP_ROOT ? KP_OUTSIDE_LABEL : kp_label_path(profile, node, PATH_WIDTH).text);
}
