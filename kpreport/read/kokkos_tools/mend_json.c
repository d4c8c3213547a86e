#include "kpreport/read/kokkos_tools/mend_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/lines.h"

/* The text between the quotes, with an escape for each character that needs one. Since February
 * 2021 space-time-stack escapes quotes, but nothing else. */
static void print_escaped(FILE *out, const char *text, const char *end) {
  for (; text < end; text++) {
    if (text[0] == '\\' && text + 1 < end && text[1] == '"') {
      continue;
    }
    if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ') {
      fprintf(out, "\\u%04x", (unsigned)*text);
    } else {
      fputc(*text, out);
    }
  }
}

/* Prints a line without its comma, where it is a member such as `"key" : value`. */
static void print_line(FILE *out, char *line) {
  char *value = line[strspn(line, " \t")] == '"' ? kp_line_after(line, ":") : NULL;
  if (!value) {
    fputs(line, out);
    return;
  }
  value += strspn(value, " ");
  fwrite(line, 1, (size_t)(value - line), out);
  char *closing = strrchr(value, '"');
  if (*value == '"' && closing > value) {
    fputc('"', out);
    print_escaped(out, value + 1, closing);
    fputs(closing, out);
  } else if (strstr(value, "nan") || strstr(value, "inf")) {
    fputs("null", out);
  } else {
    fputs(value, out);
  }
}

static void print_mended(FILE *out, kp_span text) {
  bool lacks_braces = !kp_span_starts(text, '{');
  if (lacks_braces) {
    free(kp_take_line(&text));
    fputs("{\"" KP_TIMER_WRAPPED_KEY "\": {\n", out);
  }
  for (char *line; (line = kp_take_line(&text)); free(line)) {
    size_t length = strlen(line);
    bool has_comma = length > 0 && line[length - 1] == ',';
    line[length - has_comma] = '\0';
    print_line(out, line);
    kp_span next = kp_span_of(text.begin, (size_t)(text.end - text.begin));
    if (has_comma && !kp_span_starts(next, '}')) {
      fputc(',', out);
    }
    if (text.begin[-1] != '\r' || !kp_span_starts(text, '\n')) {
      fputc('\n', out);
    }
  }
  if (lacks_braces) {
    fputc('}', out);
  }
}

void kp_mend_tool_json(kp_bytes *bytes) {
  kp_span text = kp_span_of(bytes->data, bytes->size);
  kp_error ignored;
  cJSON *parsed = kp_span_parse(text, &ignored);
  if (parsed) {
    cJSON_Delete(parsed);
    return;
  }
  char *mended = NULL;
  size_t size = 0;
  FILE *out = kp_allocated(open_memstream(&mended, &size));
  print_mended(out, text);
  kp_check_memory(fclose(out) == 0);
  kp_bytes_replace(bytes, mended, size);
}
