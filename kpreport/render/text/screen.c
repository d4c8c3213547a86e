#include "kpreport/render/text/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "formats/model/label.h"
#include "kpreport/base/memory.h"

enum { NARROWEST = 20, USUAL_WIDTH = 80 };

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static size_t find_width(int descriptor, bool terminal) {
  const char *columns = variable("COLUMNS");
  long width = columns ? strtol(columns, NULL, 10) : 0;
  struct winsize window;
  if (width <= 0 && terminal) {
    bool known = ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    width = known ? window.ws_col : USUAL_WIDTH;
  }
  if (width <= 0) {
    return SIZE_MAX;
  }
  return (size_t)MAX(width, NARROWEST);
}

static bool locale_is_utf8(void) {
  const char *name = variable("LC_ALL");
  name = name ? name : variable("LC_CTYPE");
  name = name ? name : variable("LANG");
  return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

kp_screen kp_screen_of(FILE *out, bool full_names) {
  bool terminal = isatty(fileno(out));
  const char *kind = variable("TERM");
  return (kp_screen){
      .out = out,
      .width = find_width(fileno(out), terminal),
      .color = terminal && !variable("NO_COLOR") && !(kind && strcmp(kind, "dumb") == 0),
      .unicode = terminal && locale_is_utf8(),
      .full_names = full_names,
  };
}

void kp_screen_write(const kp_screen *screen, kp_style style, const char *text, size_t length) {
  static const int codes[] = {[KP_BOLD] = 1,    [KP_DIM] = 2,    [KP_RED] = 31,
                              [KP_YELLOW] = 33, [KP_GREEN] = 32, [KP_CYAN] = 36};
  bool styled = screen->color && style != KP_PLAIN && length > 0;
  if (styled) {
    fprintf(screen->out, "\033[%dm", codes[style]);
  }
  kp_text_print(screen->out, text, length);
  if (styled) {
    fputs("\033[0m", screen->out);
  }
}

/* Breaks at a space where there is one, but not between a number and its unit. */
static size_t line_length(const char *text, size_t length, size_t room) {
  size_t fit = kp_text_fit(text, length, room);
  if (fit == length) {
    return length;
  }
  for (size_t at = fit; at > 0; at--) {
    bool before_unit = text[at - 1] >= '0' && text[at - 1] <= '9' && fit - at < 5;
    if (text[at] == ' ' && !before_unit) {
      return at;
    }
  }
  return fit;
}

void kp_screen_item(const kp_screen *screen, const char *lead, size_t indent, kp_style style,
                    const char *text) {
  indent = MIN(indent, screen->width / 2);
  size_t used = kp_text_width(lead, strlen(lead));
  size_t left = strlen(text);
  if (used >= indent && used > 0) {
    kp_shown_label fitted = kp_label_short(lead, screen->width);
    kp_screen_write(screen, KP_BOLD, fitted.text, strlen(fitted.text));
    fputc('\n', screen->out);
    used = 0;
  } else {
    kp_screen_write(screen, KP_BOLD, lead, strlen(lead));
  }
  do {
    size_t length = line_length(text, left, screen->width - indent);
    fprintf(screen->out, "%*s", length ? (int)(indent - used) : 0, "");
    kp_screen_write(screen, style, text, length);
    fputc('\n', screen->out);
    length += strspn(text + length, " ");
    text += length;
    left -= length;
    used = 0;
  } while (left > 0);
}

static void say(const kp_screen *screen, kp_style style, const char *format, va_list arguments) {
  char *text = NULL;
  kp_check_memory(vasprintf(&text, format, arguments) >= 0);
  size_t indent = strspn(text, " ");
  kp_screen_item(screen, "", indent, style, text + indent);
  free(text);
}

void kp_screen_say(const kp_screen *screen, kp_style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(screen, style, format, arguments);
  va_end(arguments);
}

void kp_screen_heading(const kp_screen *screen, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputc('\n', screen->out);
  say(screen, KP_BOLD, format, arguments);
  va_end(arguments);
}
