#include "formats/model/label.h"

#include <locale.h>
#include <pthread.h>
#include <safe-ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "formats/base/utf8.h"
#include "formats/model/path.h"

enum { DOTS = 3, ESCAPE = 4, MAX_NESTING = 6, WORK_SIZE = 4096, PATH_PART = 40 };

typedef struct {
  size_t bytes;
  size_t width;
  bool escaped;
} glyph;

static locale_t utf8_locale;

static void open_utf8_locale(void) {
  utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* A character that the C library does not know takes one column. */
static size_t code_width(uint32_t code) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_utf8_locale);
  locale_t callers = uselocale(utf8_locale);
  int width = wcwidth((wchar_t)code);
  uselocale(callers);
  return width < 0 ? 1 : (size_t)width;
}

static glyph next_glyph(const char *text, size_t length) {
  if (*text >= ' ' && *text <= '~') {
    return (glyph){1, 1, false};
  }
  uint32_t code = 0;
  size_t bytes = kp_utf8_decode(text, length, &code);
  if (bytes == 0 || kp_utf8_is_control(code)) {
    return (glyph){1, ESCAPE, true};
  }
  return (glyph){bytes, code_width(code), false};
}

size_t kp_text_width(const char *text, size_t length) {
  size_t width = 0;
  for (size_t at = 0; at < length;) {
    glyph next = next_glyph(text + at, length - at);
    width += next.width;
    at += next.bytes;
  }
  return width;
}

size_t kp_text_fit(const char *text, size_t length, size_t width) {
  size_t at = 0;
  while (at < length) {
    glyph next = next_glyph(text + at, length - at);
    if (next.width > width) {
      break;
    }
    width -= next.width;
    at += next.bytes;
  }
  return at;
}

void kp_text_print(FILE *out, const char *text, size_t length) {
  size_t plain = 0;
  for (size_t at = 0; at < length;) {
    glyph next = next_glyph(text + at, length - at);
    if (next.escaped) {
      fwrite(text + plain, 1, at - plain, out);
      fprintf(out, "\\x%02x", (unsigned char)text[at]);
      plain = at + 1;
    }
    at += next.bytes;
  }
  fwrite(text + plain, 1, length - plain, out);
}

static bool fits(const char *text, size_t length, size_t width) {
  return kp_text_fit(text, length, width) == length;
}

static void append(kp_shown_label *label, const char *text, size_t length) {
  size_t used = strlen(label->text);
  kp_utf8_escape(label->text + used, sizeof label->text - used, text, length, true);
}

/* The first `head` columns, dots, and as much of the end as `width` then allows. */
static kp_shown_label cut(const char *text, size_t width, size_t head) {
  kp_shown_label label;
  label.text[0] = '\0';
  size_t length = strlen(text);
  if (fits(text, length, width) || width <= DOTS) {
    append(&label, text, kp_text_fit(text, length, width));
    return label;
  }
  size_t kept = kp_text_fit(text, length, head);
  size_t room = width - DOTS - kp_text_width(text, kept);
  size_t tail = kp_utf8_cut(text, length, length > 4 * room ? length - 4 * room : 0);
  for (size_t left = kp_text_width(text + tail, length - tail); left > room;) {
    glyph next = next_glyph(text + tail, length - tail);
    left -= next.width;
    tail += next.bytes;
  }
  append(&label, text, kept);
  append(&label, "...", DOTS);
  append(&label, text + tail, length - tail);
  return label;
}

/* 1 where an argument list opens, -1 where one closes. The ">" of "->" closes none. */
static int nesting_change(const char *text, size_t at, size_t depth) {
  bool follows_name = at > 0 && (ISIDNUM(text[at - 1]) || text[at - 1] == '>');
  if (text[at] == '<' || text[at] == '(') {
    return depth > 0 || follows_name;
  }
  return depth > 0 && (text[at] == ')' || (text[at] == '>' && text[at - 1] != '-')) ? -1 : 0;
}

/* Replaces what is nested more than `limit` lists deep by dots. False if the brackets do not pair
 * up, or the result is too long to be of use. */
static bool collapse(const char *text, size_t limit, char out[WORK_SIZE]) {
  size_t used = 0;
  size_t depth = 0;
  size_t opened = 0;
  for (size_t at = 0; text[at]; at++) {
    if (used + DOTS + 2 > WORK_SIZE) {
      return false;
    }
    int change = nesting_change(text, at, depth);
    if (change < 0 && --depth == limit) {
      size_t inside = at - opened;
      memcpy(out + used, inside > DOTS ? "..." : text + opened, inside > DOTS ? DOTS : inside);
      used += inside > DOTS ? DOTS : inside;
    }
    if (depth <= limit) {
      out[used++] = text[at];
    }
    if (change > 0 && depth++ == limit) {
      opened = at + 1;
    }
  }
  out[used] = '\0';
  return depth == 0;
}

/* Removes the first "name::" that begins a qualified name, unless it is all that names a lambda. */
static bool drop_namespace(char *text) {
  for (char *start = text; *start;) {
    char *end = start;
    while (ISIDNUM(*end)) {
      end++;
    }
    bool begins = end > start && (start == text || start[-1] != ':');
    if (begins && end[0] == ':' && end[1] == ':' && ISIDNUM(end[2])) {
      memmove(start, end + 2, strlen(end + 2) + 1);
      return true;
    }
    start = end + (end == start);
  }
  return false;
}

static size_t bounded(size_t width) {
  return width < KP_LABEL_MAX_WIDTH ? width : KP_LABEL_MAX_WIDTH;
}

/* The "," or the closing bracket that ends the template argument at `text`; NULL if none does. */
static char *argument_end(char *text) {
  size_t depth = 1;
  for (size_t at = 0; text[at]; at++) {
    int change = at == 0 && text[at] == '>' ? -1 : nesting_change(text, at, depth);
    if (depth == 1 && (change < 0 || text[at] == ',')) {
      return text + at;
    }
    depth += (size_t)change;
  }
  return NULL;
}

/* Replaces the wrapper whose name starts at `name` by its first argument. Returns false if it is
 * not a whole type, as in the name of one of its methods. */
static bool remove_wrapper(char *text, char *name) {
  static const char namespace[] = "Kokkos::Impl::";
  char *functor = strchr(name, '<') + 1;
  char *functor_end = argument_end(functor);
  char *closing = functor_end;
  while (closing && *closing == ',') {
    closing = argument_end(closing + 1);
  }
  if (!closing || closing[1] == ':') {
    return false;
  }
  if ((size_t)(name - text) >= strlen(namespace) &&
      strncmp(name - strlen(namespace), namespace, strlen(namespace)) == 0) {
    name -= strlen(namespace);
  }
  if (name > text && (ISIDNUM(name[-1]) || name[-1] == ':')) {
    return false;
  }
  while (functor_end > functor && functor_end[-1] == ' ') {
    functor_end--;
  }
  size_t length = (size_t)(functor_end - functor);
  memmove(name, functor, length);
  memmove(name + length, closing + 1, strlen(closing + 1) + 1);
  return true;
}

char *kp_label_unwrapped(const char *label) {
  /* From the outermost to the innermost. GPU kernels have the first few too. */
  static const char *const wrappers[] = {
      "cuda_parallel_launch_local_memory<",   "cuda_parallel_launch_constant_memory<",
      "cuda_parallel_launch_global_memory<",  "Kokkos::Impl::ParallelFor<",
      "Kokkos::Impl::ParallelReduce<",        "Kokkos::Impl::ParallelScan<",
      "Kokkos::Impl::ParallelScanWithTotal<", "CombinedFunctorReducer<",
      "CombinedReductionFunctorWrapper<",     "Kokkos::Impl::CudaFunctorAdapter<"};
  char *text = NULL;
  bool changed = false;
  for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
    if (!text && strstr(label, wrappers[i])) {
      text = strdup(label);
    }
    char *name = text ? strstr(text, wrappers[i]) : NULL;
    changed |= name && remove_wrapper(text, name);
  }
  if (!changed) {
    free(text);
    return NULL;
  }
  return text;
}

static kp_shown_label shorten(const char *label, size_t width) {
  char work[WORK_SIZE] = "";
  const char *text = label;
  size_t limit = strpbrk(label, "<(") ? MAX_NESTING : 0;
  while (limit-- > 0 && !fits(text, strlen(text), width)) {
    text = collapse(label, limit, work) ? work : label;
  }
  if (text == label && !fits(text, strlen(text), width) && strlen(label) < sizeof work) {
    text = strcpy(work, label);
  }
  while (text == work && !fits(work, strlen(work), width) && drop_namespace(work)) {
  }
  return cut(text, width, width > DOTS ? (width - DOTS + 1) / 2 : 0);
}

kp_shown_label kp_label_short(const char *label, size_t width) {
  width = bounded(width);
  char *functor = strchr(label, '<') ? kp_label_unwrapped(label) : NULL;
  kp_shown_label shown = shorten(functor ? functor : label, width);
  free(functor);
  return shown;
}

/* The "/" that ends the path's first label, or NULL if it has only one. */
static const char *next_separator(const char *path) {
  const char *end = path + kp_path_label_length(path);
  return *end ? end : NULL;
}

kp_shown_label kp_label_tail(const char *text, size_t width) {
  enum { LEAD = DOTS + 1, SHORTEST_NAME = 8 };
  width = bounded(width);
  const char *slash = next_separator(text);
  if (fits(text, strlen(text), width) || !slash || width < LEAD + SHORTEST_NAME) {
    return kp_label_short(text, width);
  }
  while (!fits(slash, strlen(slash), width - DOTS) && next_separator(slash + 1)) {
    slash = next_separator(slash + 1);
  }
  kp_shown_label label = {".../"};
  kp_shown_label rest = kp_label_short(slash + 1, width - LEAD);
  append(&label, rest.text, strlen(rest.text));
  return label;
}

kp_shown_label kp_label_path(const kp_profile *profile, uint32_t node, size_t width) {
  char work[WORK_SIZE] = "";
  char part[KP_PATH_LABEL_SIZE(sizeof(kp_shown_label))];
  size_t start = sizeof work - 1;
  for (uint32_t at = node; at != KP_ROOT && start > sizeof part; at = kp_node_parent(profile, at)) {
    bool own = at == node;
    kp_shown_label shown = kp_label_short(kp_node_label(profile, at), own ? width : PATH_PART);
    char *end = shown.text[0] ? kp_path_put_label(part, shown.text) : stpcpy(part, KP_EMPTY_LABEL);
    size_t length = (size_t)(end - part);
    if (own && length + DOTS + 1 >= width) {
      return kp_label_short(part, width);
    }
    if (!own) {
      work[--start] = '/';
    }
    start -= length;
    memcpy(work + start, part, length);
  }
  return kp_label_tail(work + start, width);
}
