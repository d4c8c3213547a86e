#include "formats/model/secrets.h"

#include <safe-ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { STARS = 3 };

static bool is_name_character(char c) { return ISIDNUM(c) || c == '-'; }

/* Whether the text before `end` ends with the lower-case word, in any case and any locale. */
static bool ends_with(const char *start, const char *end, const char *word) {
  for (size_t left = strlen(word); left > 0; left--) {
    if (end == start || (*--end | ' ') != word[left - 1]) {
      return false;
    }
  }
  return true;
}

/* A name is judged by its end, so that "max-tokens", "secretion" and "author" are left alone. */
static bool names_secret(const char *start, const char *end) {
  static const char *const endings[] = {
      "password",    "passwd",        "passphrase", "secret",    "token",     "credential",
      "credentials", "authorization", "cookie",     "signature", "apikey",    "accesskey",
      "secretkey",   "privatekey",    "authkey",    "passwords", "accountkey"};
  /* These are the ends of harmless words too, such as "bypass". */
  static const char *const last_words[] = {"key", "pass", "pw", "pwd", "auth"};
  while (end > start && !ISALPHA(end[-1])) {
    end--;
  }
  for (size_t i = 0; i < COUNT(endings); i++) {
    if (ends_with(start, end, endings[i])) {
      return true;
    }
  }
  for (size_t i = 0; i < COUNT(last_words); i++) {
    if (ends_with(start, end, last_words[i])) {
      const char *word = end - strlen(last_words[i]);
      return word == start || !ISALPHA(word[-1]) || (ISUPPER(*word) && !ISUPPER(word[-1]));
    }
  }
  return false;
}

/* Replaces the text from `start` to `stop`, unless it is empty, by three stars. Returns by how much
 * the text shrank, which may be negative. */
static ptrdiff_t mask(char *start, const char *stop) {
  ptrdiff_t stars = stop > start ? STARS : 0;
  memmove(start + stars, stop, strlen(stop) + 1);
  memset(start, '*', (size_t)stars);
  return stop - start - stars;
}

/* As curl's "-u", "--user" and "--proxy-user", whose value may be USER:PASSWORD. */
static bool names_user(const char *start, const char *end) {
  return *start == '-' && (ends_with(start, end, "user") || (end - start == 2 && start[1] == 'u'));
}

/* Masks what follows the colon of USER:PASSWORD, but not of a range such as 0:10. */
static ptrdiff_t mask_password(char *start, const char *stop) {
  char *colon = memchr(start, ':', (size_t)(stop - start));
  return colon && ISALPHA(*start) ? mask(colon + 1, stop) : 0;
}

/* The first of the characters from `at` on, or `end`. */
static char *find_any(char *at, char *end, const char *characters) {
  char *found = at + strcspn(at, characters);
  return found < end ? found : end;
}

/* Where the credentials end in a URL whose "://" comes before `at`; `at` if it has none. */
static char *end_of_credentials(char *at, char *end) {
  char *stop = find_any(at, end, "/?# ");
  char *colon = memchr(at, ':', (size_t)(stop - at));
  /* A colon that no port follows begins a password, which may hold a slash. */
  if (colon && !memchr(at, '@', (size_t)(stop - at)) &&
      colon + 1 + strspn(colon + 1, "0123456789") < stop) {
    stop = find_any(at, end, " ");
  }
  char *sign = memrchr(at, '@', (size_t)(stop - at));
  return sign ? sign : at;
}

/* Where the value of the name from `name` to `after` begins: NAME=VALUE, NAME: VALUE,
 * "NAME": VALUE or --NAME VALUE. NULL if none follows. */
static char *value_after(const char *name, char *after, const char *end) {
  char *sign = after + strspn(after, "\" ");
  if (sign < end && (*sign == '=' || *sign == ':')) {
    char *value = sign + 1 + strspn(sign + 1, " ");
    return value < end ? value : NULL;
  }
  return *name == '-' && *after == ' ' && sign < end ? after + 1 : NULL;
}

/* Masks the secrets from `start` to `end`, and returns where `end` is afterwards. A value may hold
 * any character, so it reaches to `end` unless it stands in a URL's query. */
static char *mask_within(char *start, char *end) {
  for (char *at = start; at < end;) {
    char *name = at;
    while (at < end && is_name_character(*at)) {
      at++;
    }
    if (end - at >= 3 && memcmp(at, "://", 3) == 0) {
      at += 3;
      end -= mask(at, end_of_credentials(at, end));
      continue;
    }
    bool in_query = name > start && (name[-1] == '?' || name[-1] == '&');
    char *value = at > name ? value_after(name, at, end) : NULL;
    if (value && (names_secret(name, at) || (in_query && ends_with(name, at, "sig")))) {
      end -= mask(value, in_query ? find_any(value, end, "&") : end);
    } else if (value && names_user(name, at)) {
      end -= mask_password(value, find_any(value, end, " "));
    }
    at++;
  }
  return end;
}

/* The end of the shell word at `at`. */
static char *end_of_word(char *at) {
  char quote = 0;
  bool has_escapes = true;
  for (const char *start = at; *at && (quote || *at != ' '); at++) {
    if (*at == '\\' && has_escapes && at[1]) {
      at++;
    } else if (*at == quote) {
      quote = 0;
      has_escapes = true;
    } else if (!quote && (*at == '\'' || *at == '"')) {
      quote = *at;
      has_escapes = quote == '"' || (at > start && at[-1] == '$');
    }
  }
  return at;
}

/* As "--token" or the "token" of "-var token VALUE", but not a file of that name. */
static bool is_secret_name_alone(const char *start, const char *end) {
  for (const char *at = start; at < end; at++) {
    if (!is_name_character(*at) && !(*at == '.' && *start == '-')) {
      return false;
    }
  }
  return names_secret(start, end);
}

/* Each character can become the stars of one secret. */
static char *copy_with_room(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = malloc(STARS * size);
  return copy ? memcpy(copy, text, size) : NULL;
}

static void mask_command(char *command) {
  bool is_value_of_secret = false;
  bool is_value_of_user = false;
  for (char *word = command; *word; word += strspn(word, " ")) {
    char *start = word + (word[0] == '$' && word[1] == '\'');
    char *end = end_of_word(word);
    bool quoted = end - start >= 2 && (*start == '\'' || *start == '"') && end[-1] == *start;
    start += quoted;
    end -= quoted;
    if (is_value_of_secret && strncmp(start, "--", 2) != 0) {
      end -= mask(start, end);
      is_value_of_secret = false;
    } else {
      if (is_value_of_user) {
        end -= mask_password(start, end);
      }
      is_value_of_user = names_user(start, end);
      is_value_of_secret = word != command && is_secret_name_alone(start, end);
      end = mask_within(start, end);
    }
    word = end + quoted;
  }
}

char *kp_masked_command(const char *command) {
  char *masked = copy_with_room(command);
  if (masked) {
    mask_command(masked);
  }
  return masked;
}

char *kp_masked_metadata(const char *key, const char *value) {
  char *masked = copy_with_room(value);
  if (masked && names_secret(key, key + strlen(key))) {
    mask(masked, masked + strlen(masked));
  } else if (masked) {
    mask_within(masked, masked + strlen(masked));
  }
  return masked;
}

/* `key` is that of the metadata, or NULL for the command. */
static void mask_cell(kp_profile *profile, kp_metric metric, uint32_t row, const char *key) {
  const char *text = kp_get_text(profile, metric, row);
  char *masked = key ? kp_masked_metadata(key, text) : kp_masked_command(text);
  if (!masked) {
    profile->failed = true;
    return;
  }
  uint32_t id = strcmp(masked, text) == 0 ? KP_NONE : kp_intern_text(profile, masked);
  if (id != KP_NONE) {
    uint64_t *cell = (uint64_t *)kp_column(profile, metric) + row;
    *cell = kp_text_cell(id, (uint32_t)(*cell >> 32));
  }
  free(masked);
}

void kp_profile_mask_secrets(kp_profile *profile) {
  mask_cell(profile, KP_RUN_COMMAND, 0, NULL);
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_META); row++) {
    mask_cell(profile, KP_META_VALUE, row, kp_row_label(profile, KP_TABLE_META, row));
  }
}
