#include "kpreport/read/document.h"

#include <string.h>

#include "formats/base/utf8.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/text_file.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/lines.h"
#include "kpreport/read/kokkos_tools/mend_json.h"
#include "kpreport/read/kokkos_tools/space_time_stack.h"
#include "kpreport/read/report/fields.h"
#include "kpreport/read/report/read.h"

static bool says_report(kp_span value) {
  static const char name[] = "\"" KP_REPORT_FORMAT "\"";
  return (size_t)(value.end - value.begin) >= strlen(name) &&
         memcmp(value.begin, name, strlen(name)) == 0;
}

/* The tools' own JSON may not be valid, but its first key tells. */
static kp_format tool_json_format(kp_span text) {
  enum { FIRST_KEY_WITHIN = 40 };
  if (text.end - text.begin > FIRST_KEY_WITHIN) {
    text.end = text.begin + FIRST_KEY_WITHIN;
  }
  if (kp_span_find(text, KP_TIMER_WRAPPED_KEY " : {") == text.begin) {
    return KP_FORMAT_TIMER_JSON;
  }
  if (!kp_span_starts(text, '{')) {
    return KP_FORMAT_NONE;
  }
  if (kp_span_find(text, KP_TIMER_WRAPPED_KEY) || kp_span_find(text, KP_TIMER_WALL_KEY)) {
    return KP_FORMAT_TIMER_JSON;
  }
  return kp_span_find(text, KP_STS_JSON_KEY) ? KP_FORMAT_STS_JSON : KP_FORMAT_NONE;
}

static kp_format json_format(kp_span text, uint64_t *started, kp_error *error) {
  kp_span_walk walk = kp_span_enter(text);
  bool is_report = false;
  bool has_run = false;
  while (!(is_report && has_run) && kp_span_next(&walk, error)) {
    if (kp_span_key_is(&walk, KP_STS_JSON_KEY)) {
      return KP_FORMAT_STS_JSON;
    }
    if (kp_span_key_is(&walk, KP_TIMER_WRAPPED_KEY) || kp_span_key_is(&walk, KP_TIMER_WALL_KEY)) {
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

static void explain_unknown_text(kp_span text, kp_error *error) {
  if (text.begin == text.end) {
    kp_error_set(error, "the file is empty");
  } else if (kp_span_starts(text, '[') && text.end[-1] == ']') {
    kp_error_set(error,
                 "JSON of another kind: a report from 'kpreport json' is one object, not a list");
  } else {
    kp_error_set(
        error,
        "not a .kpt file, a JSON report, or the output of space-time-stack or the kernel timer");
  }
}

static kp_format text_format(kp_span text, uint64_t *started, kp_error *error) {
  explain_unknown_text(text, error);
  kp_format format = tool_json_format(text);
  if (format == KP_FORMAT_NONE && kp_span_starts(text, '{')) {
    format = json_format(text, started, error);
  }
  if (format != KP_FORMAT_NONE) {
    return format;
  }
  if (kp_has_sts_report(text)) {
    return KP_FORMAT_STS_TEXT;
  }
  if (kp_has_timer_table(text)) {
    return KP_FORMAT_TIMER_TABLE;
  }
  bool holds_json = kp_span_find(text, "\"" KP_REPORT_FORMAT "\"") ||
                    kp_span_find(text, "\"" KP_STS_JSON_KEY "\"") ||
                    kp_span_find(text, "\"" KP_TIMER_WALL_KEY "\"");
  if (holds_json && !kp_span_starts(text, '{') && !kp_span_starts(text, '[')) {
    kp_error_set(error, "other text stands before its JSON: remove all before the first {");
  } else if (text.begin < text.end && memchr(text.begin, '\0', (size_t)(text.end - text.begin))) {
    kp_error_set(error, "not a .kpt file, and not text in UTF-8 or in UTF-16 with a byte order "
                        "mark: if it is text, save it as UTF-8");
  }
  return KP_FORMAT_NONE;
}

bool kp_document_identify(kp_bytes *bytes, const char *path, kp_document *document,
                          kp_error *error) {
  *document = (kp_document){.stated_rank = KP_NONE};
  if (kp_is_timer_dat(bytes->data, bytes->size)) {
    document->format = KP_FORMAT_TIMER_DAT;
    document->is_one_rank = true;
    return true;
  }
  if (!kp_bytes_to_utf8(bytes, error)) {
    return false;
  }
  kp_span text = kp_span_of(bytes->data, bytes->size);
  document->format = text_format(text, &document->started, error);
  if (document->format == KP_FORMAT_TIMER_JSON) {
    /* What kp_json_writer prints is a whole run, and only its name tells it from a process's file.
     */
    document->is_one_rank = kp_span_find(text, KP_TIMER_WRAPPED_KEY) || kp_is_named_by_timer(path);
    document->stated_rank = kp_timer_stated_rank(text);
  }
  return document->format != KP_FORMAT_NONE;
}

/* For the formats that hold a single profile. */
static bool fill_profile(kp_profile *profile, kp_bytes *bytes, kp_format format, const char *path,
                         kp_error *error) {
  if (format == KP_FORMAT_TIMER_DAT) {
    return kp_read_timer_dat(profile, bytes->data, bytes->size, path, error);
  }
  if (format == KP_FORMAT_REPORT) {
    return kp_check_utf8(bytes, error) &&
           kp_report_read(profile, kp_span_of(bytes->data, bytes->size), error);
  }
  kp_mend_tool_json(bytes);
  kp_span text = kp_span_of(bytes->data, bytes->size);
  if (format == KP_FORMAT_STS_JSON) {
    return kp_read_sts_json(profile, text, error);
  }
  return kp_read_timer_json(profile, text, path, error);
}

kp_profile *kp_document_read(kp_bytes *bytes, kp_format format, const kp_document_place *place,
                             kp_error *error) {
  kp_head head = {.run_ranks = place->ranks, .ranks = 1, .first_rank = place->rank, .merged = true};
  kp_utf8_escape(head.run_id, sizeof head.run_id, place->run_id, strlen(place->run_id), true);
  if (format != KP_FORMAT_TIMER_DAT && !kp_bytes_to_utf8(bytes, error)) {
    return NULL;
  }
  if (format == KP_FORMAT_STS_TEXT) {
    return kp_read_sts_log(kp_span_of(bytes->data, bytes->size), &head, error);
  }
  if (format == KP_FORMAT_TIMER_TABLE) {
    return kp_read_timer_log(kp_span_of(bytes->data, bytes->size), &head, error);
  }
  kp_profile *profile = kp_allocated(kp_profile_new(&head));
  bool was_read = fill_profile(profile, bytes, format, place->path, error);
  kp_check_memory(!profile->failed);
  if (!was_read) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}
