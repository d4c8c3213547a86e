/* Text: UTF-8 repair, units, demangling, and JSON that any label survives. */
#include <cjson/cJSON.h>
#include <math.h>

#include "analysis/run_facts.h"
#include "formats/base/json_writer.h"
#include "formats/base/units.h"
#include "formats/base/utf8.h"
#include "formats/model/demangle.h"
#include "tests/support/check.h"

static void check_utf8(void) {
  static const char *const invalid[] = {"\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                        "eight by\xe2\x82"};
  for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) {
    CHECK(!kp_utf8_valid(invalid[i], strlen(invalid[i])));
  }
  CHECK(kp_utf8_valid("größe € 😀", strlen("größe € 😀")) && !kp_utf8_valid("some\0text", 9));
  CHECK(kp_utf8_cut("a€b", 5, 3) == 1 && kp_utf8_cut("a€b", 5, 4) == 4);
  char out[16];
  kp_utf8_escape(out, sizeof out, "\033ö\xff", 4, true);
  CHECK_TEXT(out, "\\x1bö\\xff");
  kp_utf8_escape(out, 4, "a€", 4, true);
  CHECK_TEXT(out, "a");
}

static void check_units(void) {
  CHECK_TEXT(kp_duration(12345678).text, "12.3 ms");
  CHECK_TEXT(kp_duration(999600).text, "1.00 ms");
  CHECK_TEXT(kp_duration(4021e9).text, "4021 s");
  CHECK_TEXT(kp_duration(NAN).text, "-");
  CHECK_TEXT(kp_size(512).text, "512 B");
  CHECK_TEXT(kp_size(1.5 * (1 << 30)).text, "1.50 GiB");
  CHECK_TEXT(kp_count(31046).text, "31,046");
  CHECK_TEXT(kp_count(2.5).text, "2.5");
  CHECK_TEXT(kp_percent(-0.04).text, "0.0%");
  CHECK_TEXT(kp_iso_time(1709251199123456789).text, "2024-02-29T23:59:59.123456Z");
}

static void check_demangling(void) {
  static const char *const pairs[][2] = {
      {"N6Solver5ApplyE", "Solver::Apply"},
      {"7Functor/3Tag", "Functor/Tag"},
      {"Z4mainEUliE_", "main::{lambda(int)#1}"},
      {"x", NULL},
      {"i", NULL},
      {"1D", NULL},
      {"3DFT", NULL},
      {"Norm2", NULL},
      {"", NULL},
  };
  for (size_t i = 0; i < 2 * sizeof pairs / sizeof *pairs; i++) {
    const char *const *pair = pairs[i / 2];
    char *name = kp_demangle_label(pair[0]);
    CHECK_TEXT(name ? name : "as typed", pair[1] ? pair[1] : "as typed");
    free(name);
  }
}

static char *json_of(const char *text, double nanoseconds) {
  char *out = NULL;
  size_t size = 0;
  kp_json json = {.out = open_memstream(&out, &size)};
  kp_json_array(&json, NULL);
  kp_json_string(&json, NULL, text);
  kp_json_seconds(&json, NULL, nanoseconds);
  kp_json_end_array(&json);
  fclose(json.out);
  return out;
}

static void check_json(uint64_t seed) {
  static const char bytes[] = "a\"\\</!\n\033\x7f\xc3\xb6\xe2\x80\xa8\xff";
  char text[12] = "";
  for (size_t i = 0; i + 1 < sizeof text; i++) {
    text[i] = bytes[next_random(&seed) % (sizeof bytes - 1)];
  }
  double nanoseconds = (double)(next_random(&seed) >> next_random(&seed) % 64) / 7;
  char *out = json_of(text, nanoseconds);
  CHECK(kp_utf8_valid(out, strlen(out)) && !strstr(out, "</") && !strchr(out, '\033'));
  char repaired[4 * sizeof text];
  kp_utf8_escape(repaired, sizeof repaired, text, strlen(text), false);
  cJSON *parsed = cJSON_Parse(out);
  CHECK(parsed);
  CHECK_TEXT(parsed->child->valuestring, repaired);
  CHECK(fabs(parsed->child->next->valuedouble * 1e9 - nanoseconds) <= 1e-14 * nanoseconds);
  cJSON_Delete(parsed);
  free(out);
}

int main(void) {
  check_utf8();
  check_units();
  check_demangling();
  for (uint64_t seed = 0; seed < 2000; seed++) {
    check_json(seed);
  }
  char *out = json_of(NULL, INFINITY);
  CHECK_TEXT(out, "[null,null]\n");
  free(out);
  return 0;
}
