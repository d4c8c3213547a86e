#include "kpreport/read/document.h"

#include <string.h>

#include "formats/base/utf8.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/text_file.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/space_time_stack.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/read/report/read.h"

static bool says_report(kp_span value) {
  static const char name[] = "\"" KP_REPORT_FORMAT "\"";
  return (size_t)(value.end - value.begin) >= strlen(name) &&
         memcmp(value.begin, name, strlen(name)) == 0;
}

static kp_format json_format(kp_span text, uint64_t *started, kp_error *error) {
  kp_span_walk walk = kp_span_enter(text);
  bool is_report = false;
  bool has_run = false;
  while (!(is_report && has_run) && kp_span_next(&walk, error)) {
    if (kp_span_key_is(&walk, KP_STS_JSON_KEY)) {
      return KP_FORMAT_STS_JSON;
    }
    if (kp_span_key_is(&walk, KP_TIMER_JSON_KEY)) {
      return KP_FORMAT_TIMER_JSON;
    }
    is_report |= kp_span_key_is(&walk, "format") && says_report(walk.value);
    if (kp_span_key_is(&walk, "run")) {
      has_run = true;
      *started = kp_report_started(walk.value);
    }
  }
  if (!walk.failed && !is_report) {
    kp_error_set(error, "JSON of another kind: a report from 'kpreport json' has \"format\": "
                        "\"" KP_REPORT_FORMAT "\"");
  }
  return is_report ? KP_FORMAT_REPORT : KP_FORMAT_NONE;
}

static kp_format format_of(kp_bytes *bytes, uint64_t *started, kp_error *error) {
  if (kp_is_timer_dat(bytes->data, bytes->size)) {
    return KP_FORMAT_TIMER_DAT;
  }
  if (!kp_bytes_to_utf8(bytes, error)) {
    return KP_FORMAT_NONE;
  }
  kp_span text = kp_span_of(bytes->data, bytes->size);
  if (text.begin == text.end) {
    kp_error_set(error, "the file is empty");
    return KP_FORMAT_NONE;
  }
  kp_error_set(error, "not a .kpt file, a JSON report, or the output of space-time-stack or the "
                      "kernel timer");
  kp_format format = kp_span_starts(text, '{') ? json_format(text, started, error) : KP_FORMAT_NONE;
  if (format == KP_FORMAT_NONE && kp_has_sts_report(text.begin, (size_t)(text.end - text.begin))) {
    return KP_FORMAT_STS_TEXT;
  }
  if (kp_span_starts(text, '[') && text.end[-1] == ']') {
    kp_error_set(error, "JSON of another kind: a report from 'kpreport json' is one object, not a "
                        "list");
  }
  return format;
}

bool kp_document_identify(kp_bytes *bytes, kp_document *document, kp_error *error) {
  *document = (kp_document){0};
  kp_format format = format_of(bytes, &document->started, error);
  document->format = format;
  document->is_one_rank = format == KP_FORMAT_TIMER_DAT || format == KP_FORMAT_TIMER_JSON;
  return format != KP_FORMAT_NONE;
}

kp_profile *kp_document_read(kp_bytes *bytes, kp_format format, const kp_document_place *place,
                             kp_error *error) {
  if (format != KP_FORMAT_TIMER_DAT && !kp_bytes_to_utf8(bytes, error)) {
    return NULL;
  }
  kp_head head = {.run_ranks = place->ranks, .ranks = 1, .first_rank = place->rank};
  kp_utf8_escape(head.run_id, sizeof head.run_id, place->run_id, strlen(place->run_id), true);
  head.merged = format != KP_FORMAT_TIMER_DAT && format != KP_FORMAT_TIMER_JSON;
  kp_profile *profile = kp_allocated(kp_profile_new(&head));
  kp_span text = kp_span_of(bytes->data, bytes->size);
  bool ok = false;
  if (format == KP_FORMAT_REPORT) {
    ok = kp_check_utf8(bytes, error) && kp_report_read(profile, text, error);
  } else if (format == KP_FORMAT_STS_JSON) {
    ok = kp_read_sts_json(profile, text, error);
  } else if (format == KP_FORMAT_STS_TEXT) {
    ok = kp_read_sts_text(profile, text.begin, (size_t)(text.end - text.begin), error);
  } else if (format == KP_FORMAT_TIMER_JSON) {
    ok = kp_read_timer_json(profile, text, place->path, error);
  } else {
    ok = kp_read_timer_dat(profile, bytes->data, bytes->size, place->path, error);
  }
  kp_check_memory(!profile->failed);
  if (!ok) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}
