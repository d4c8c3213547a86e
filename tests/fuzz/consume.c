#include "tests/fuzz/consume.h"

#include "formats/base/utf8.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/read/document.h"
#include "kpreport/render/json/write.h"
#include "tests/support/check.h"

/* In place of the resolver, which would open whatever files the input names. */
kp_sites *kp_sites_open(const kp_profile *profile) {
  (void)profile;
  return NULL;
}

void kp_sites_close(kp_sites *sites) { (void)sites; }

void kp_json_site(kp_json *json, kp_sites *sites, const char *backtrace) {
  (void)sites;
  kp_json_object(json, "site");
  kp_json_string(json, "function", backtrace);
  kp_json_end_object(json);
}

void kp_fuzz_consume(const kp_profile *profile) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  CHECK(out);
  kp_report_write(out, profile);
  CHECK(fclose(out) == 0);
  CHECK(kp_utf8_valid(text, size) && !memchr(text, '\033', size));
  kp_bytes bytes = {0};
  kp_error error = {""};
  kp_bytes_replace(&bytes, text, size);
  kp_profile *again =
      kp_document_read(&bytes, KP_FORMAT_REPORT, &(kp_document_place){"", "", 0, 0}, &error);
  CHECK_TEXT(error.text, "");
  CHECK(kp_row_count(again, KP_TABLE_NODES) == kp_row_count(profile, KP_TABLE_NODES));
  kp_profile_free(again);
  kp_bytes_free(&bytes);
}
