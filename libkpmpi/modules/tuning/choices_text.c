#include "libkpmpi/modules/tuning/choices_text.h"

#include <stdio.h>
#include <stdlib.h>

#define HEADING "kpmpi-tuning 1"
#define COMMENT                                                                                    \
  "# name, context, signature, choice, its ns, the default's ns. Delete a line to tune again."
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { KEY_WORDS = 3, MAX_DIGITS = 18 };

void kp_choices_escape(kp_phrase *word, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) {
    unsigned char byte = (unsigned char)text[i];
    char escaped[4] = {text[i]};
    if (byte <= ' ' || byte == 127 || strchr("%,#", byte)) {
      snprintf(escaped, sizeof escaped, "%%%02X", byte);
    }
    kp_phrase_add(word, escaped);
  }
}

/* Reads what follows a key, up to the end of its line. */
static bool read_after_key(const char *text, kp_choice_line *line) {
  size_t length = strcspn(text, " \n");
  if (length == 0 || length >= sizeof line->choice) {
    return false;
  }
  memcpy(line->choice, text, length);
  line->choice[length] = '\0';
  line->number_count = 0;
  for (text += length; *text == ' '; text += length) {
    length = strspn(++text, "0123456789");
    if (length == 0 || length > MAX_DIGITS || line->number_count == KP_MAX_TRIALS) {
      return false;
    }
    line->numbers[line->number_count++] = strtoull(text, NULL, 10);
  }
  return *text == '\n' &&
         (line->number_count == 2 || strcmp(line->choice, KP_STILL_SEARCHING) == 0);
}

static bool is_problem_line(const char *text) {
  static kp_choice_line line;
  for (int word = 0; word < KEY_WORDS; word++) {
    text += strcspn(text, " \n");
    if (*text++ != ' ') {
      return false;
    }
  }
  return read_after_key(text, &line);
}

/* `out` has room for two more bytes. */
static void normalise(char *out, const char *bytes, size_t size) {
  char last = '\n';
  bool is_after_blank = false;
  for (size_t i = 0; i < size; i++) {
    char byte = bytes[i];
    if (byte == '\r' && (i + 1 == size || bytes[i + 1] != '\n')) {
      byte = '\n';
    }
    bool is_blank = byte == ' ' || byte == '\t' || byte == '\r';
    if (!is_blank && is_after_blank && last != '\n' && byte != '\n') {
      *out++ = ' ';
    }
    if (!is_blank) {
      *out++ = last = byte;
    }
    is_after_blank = is_blank;
  }
  if (last != '\n') {
    *out++ = '\n';
  }
  *out = '\0';
}

static bool check_lines(const char *text, kp_error *error) {
  bool has_heading = false;
  for (unsigned number = 1; *text; text = strchr(text, '\n') + 1, number++) {
    if (*text == '\n' || *text == '#') {
      continue;
    }
    if (!has_heading && strncmp(text, HEADING "\n", strlen(HEADING "\n")) != 0) {
      break;
    }
    if (has_heading && !is_problem_line(text)) {
      return KP_FAIL(error, "its line %u is damaged", number);
    }
    has_heading = true;
  }
  if (!has_heading) {
    return KP_FAIL(error, "it does not start with \"" HEADING "\"");
  }
  return true;
}

char *kp_choices_parse(const char *bytes, size_t size, kp_error *error) {
  static const char empty[] = HEADING "\n" COMMENT "\n";
  if (memchr(bytes, '\0', size)) {
    kp_error_set(error, "it has zero bytes, so it is damaged or is not UTF-8 text");
    return NULL;
  }
  char *text = malloc(size + sizeof empty);
  if (!text) {
    kp_error_set(error, "out of memory");
    return NULL;
  }
  size_t mark = strlen(BYTE_ORDER_MARK);
  size_t start = size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
  normalise(text, bytes + start, size - start);
  if (!text[strspn(text, "\n")]) {
    memcpy(text, empty, sizeof empty);
  }
  if (!check_lines(text, error)) {
    free(text);
    return NULL;
  }
  return text;
}

/* The start of the line with that key, or else the end of the text. */
static const char *line_of(const char *text, const char *key) {
  size_t length = strlen(key);
  while (*text && (strncmp(text, key, length) != 0 || text[length] != ' ')) {
    text = strchr(text, '\n') + 1;
  }
  return text;
}

bool kp_choices_find(const char *text, kp_choice_line *line) {
  const char *found = line_of(text, line->key);
  return *found && read_after_key(found + strlen(line->key) + 1, line);
}

static bool supersedes(const kp_choice_line *line, const kp_choice_line *old) {
  if (strcmp(old->choice, KP_STILL_SEARCHING) != 0) {
    return line->disproved_ns > 0 && line->disproved_ns == old->numbers[0];
  }
  return strcmp(line->choice, KP_STILL_SEARCHING) != 0 || line->number_count > old->number_count;
}

bool kp_choices_merge(char **text, const kp_choice_line *line) {
  static kp_choice_line old;
  old.key = line->key;
  if (kp_choices_find(*text, &old) && !supersedes(line, &old)) {
    return false;
  }
  const char *start = line_of(*text, line->key);
  const char *rest = *start ? strchr(start, '\n') + 1 : start;
  size_t size = strlen(*text) + strlen(line->key) + strlen(line->choice) +
                (size_t)(line->number_count + 1) * 24;
  char *merged = size < KP_MAX_CHOICES_TEXT ? malloc(size) : NULL;
  if (!merged) {
    return false;
  }
  kp_phrase out = kp_phrase_in(merged, size);
  kp_phrase_bytes(&out, *text, (size_t)(start - *text));
  kp_phrase_add(&out, line->key);
  kp_phrase_add(&out, " ");
  kp_phrase_add(&out, line->choice);
  for (uint32_t i = 0; i < line->number_count; i++) {
    kp_phrase_add(&out, " ");
    kp_phrase_number(&out, line->numbers[i], 10);
  }
  kp_phrase_add(&out, "\n");
  kp_phrase_add(&out, rest);
  free(*text);
  *text = merged;
  return true;
}
