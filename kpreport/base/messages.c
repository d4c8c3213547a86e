#include "kpreport/base/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "formats/base/utf8.h"

static void print(const char *prefix, const char *format, va_list args) {
  char text[4096];
  char clean[2 * sizeof text];
  vsnprintf(text, sizeof text, format, args);
  kp_utf8_escape(clean, sizeof clean, text, strlen(text), true);
  fprintf(stderr, "kpreport: %s%s\n", prefix, clean);
}

#define PRINT_ARGUMENTS(prefix)                                                                    \
  va_list args;                                                                                    \
  va_start(args, format);                                                                          \
  print(prefix, format, args);                                                                     \
  va_end(args)

int kp_complain(const char *format, ...) {
  PRINT_ARGUMENTS("");
  return KP_EXIT_ERROR;
}

void kp_warn(const char *format, ...) { PRINT_ARGUMENTS("warning: "); }

void kp_note(const char *format, ...) { PRINT_ARGUMENTS(""); }
