#include "formats/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void kp_error_set(kp_error *error, const char *format, ...) {
  kp_error message;
  va_list args;
  va_start(args, format);
  vsnprintf(message.text, sizeof message.text, format, args);
  va_end(args);
  *error = message;
}
