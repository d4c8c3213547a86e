#include "analysis/shell.h"

#include <string.h>

#include "formats/base/utf8.h"
#include "formats/model/label.h"

static bool is_printable(const char *word) {
  size_t length = strlen(word);
  for (size_t at = 0; at < length;) {
    uint32_t code = 0;
    size_t bytes = kp_utf8_decode(word + at, length - at, &code);
    if (bytes == 0 || kp_utf8_is_control(code)) {
      return false;
    }
    at += bytes;
  }
  return true;
}

void kp_print_shell_word(FILE *out, const char *word) {
  static const char safe[] =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./:,@%";
  if (word[0] && word[strspn(word, safe)] == '\0') {
    fputs(word, out);
    return;
  }
  /* Only $'...' can spell a control character. */
  bool plain = is_printable(word);
  fputs(plain ? "'" : "$'", out);
  while (*word) {
    size_t length = strcspn(word, plain ? "'" : "'\\");
    kp_text_print(out, word, length);
    word += length;
    if (*word) {
      fprintf(out, plain ? "'\\%c'" : "\\%c", *word++);
    }
  }
  fputc('\'', out);
}
