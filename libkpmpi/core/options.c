#include "libkpmpi/core/options.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/spelling.h"
#include "libkpmpi/base/labels.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/option_table.h"

enum { MAX_WARNINGS = 16 };

kp_option_values kp_options;

static const kp_label *warnings[MAX_WARNINGS];
static int warnings_told;

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* Without strcasecmp, which follows the application's locale. */
static bool same_word(const char *typed, size_t length, const char *word, size_t word_length) {
  for (size_t i = 0; i < length && length == word_length; i++) {
    if (lower(typed[i]) != word[i] && !(typed[i] == '_' && word[i] == '-')) {
      return false;
    }
  }
  return length == word_length;
}

/* Keeps a warning until the rank is known. The same one is kept once. */
static void warn_later(const char *message) {
  const kp_label *text = kp_label_own(message);
  for (int i = 0; i < MAX_WARNINGS && (i == 0 || warnings[i - 1] != text); i++) {
    warnings[i] = warnings[i] ? warnings[i] : text;
  }
}

void kp_options_warn(void) {
  for (; warnings_told < MAX_WARNINGS && warnings[warnings_told]; warnings_told++) {
    kp_say_once("%s", warnings[warnings_told]->text);
  }
}

/* Digits with a point and an exponent, in any locale. */
static bool parse_number(const char *text, double *value) {
  double number = 0;
  double scale = 1;
  int digits = 0;
  for (bool fraction = false; (*text >= '0' && *text <= '9') || (*text == '.' && !fraction);
       text++) {
    if (*text == '.') {
      fraction = true;
    } else {
      number = number * 10 + (*text - '0');
      scale *= fraction ? 10 : 1;
      digits++;
    }
  }
  char *end = NULL;
  long exponent = lower(*text) == 'e' ? strtol(text + 1, &end, 10) : 0;
  text = end > text + 1 && labs(exponent) < 30 ? end : text;
  for (; *text == '\0' && exponent != 0; exponent += exponent < 0 ? 1 : -1) {
    *(exponent < 0 ? &scale : &number) *= 10;
  }
  bool valid = digits > 0 && *text == '\0' && number / scale <= 1e9;
  *value = valid ? number / scale : *value;
  return valid;
}

static const char *as_switch(const char *text) {
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    if (same_word(text, strlen(text), words[i], strlen(words[i]))) {
      return i % 2 ? "on" : "off";
    }
  }
  return text;
}

/* On failure, `nearest` holds the closest choice. */
static bool parse_choice(const char *choices, const char *text, int *value,
                         char nearest[KP_SETTING_NAME_SIZE]) {
  char words[KP_SETTING_NAME_SIZE];
  char *rest = NULL;
  kp_nearest best = {0};
  const char *wanted = as_switch(text);
  snprintf(words, sizeof words, "%s", choices);
  int number = 0;
  for (char *word = strtok_r(words, "|", &rest); word;
       word = strtok_r(NULL, "|", &rest), number++) {
    if (same_word(wanted, strlen(wanted), word, strlen(word))) {
      *value = number;
      return true;
    }
    kp_nearest_offer(&best, text, strlen(text), word);
  }
  snprintf(nearest, KP_SETTING_NAME_SIZE, "%s", best.word);
  return false;
}

static bool are_pairs(const char *text) {
  size_t key = strcspn(text, "=,");
  return *text == '\0' || (key > 0 && text[key] == '=');
}

static bool parse(const kp_setting *entry, const char *text, char nearest[KP_SETTING_NAME_SIZE]) {
  void *place = (char *)&kp_options + entry->offset;
  if (entry->type == KP_SETTING_NUMBER) {
    return parse_number(text, place);
  }
  if (entry->type == KP_SETTING_CHOICE) {
    return parse_choice(entry->values, text, place, nearest);
  }
  const kp_label *copy = text == entry->fallback ? NULL : kp_label_own(text);
  bool valid = entry->type == KP_SETTING_TEXT || are_pairs(text);
  *(const char **)place = copy && valid ? copy->text : entry->fallback;
  return valid;
}

static void set(const kp_setting *entry, const char *shown, const char *text) {
  char nearest[KP_SETTING_NAME_SIZE] = "";
  if (parse(entry, *text ? text : entry->fallback, nearest)) {
    return;
  }
  char message[512];
  snprintf(message, sizeof message, "%s=%.100s is not valid: it takes %s%s%s%s; using %s", shown,
           text, entry->type == KP_SETTING_NUMBER ? "a number, 0 or more" : entry->values,
           nearest[0] ? " (did you mean " : "", nearest, nearest[0] ? "?)" : "",
           *entry->fallback ? entry->fallback : "none");
  warn_later(message);
  parse(entry, entry->fallback, nearest);
}

static const kp_setting *find(const char *name, size_t length, kp_nearest *nearest) {
  for (int i = 0; i < kp_setting_count; i++) {
    if (same_word(name, length, kp_settings[i].name, strlen(kp_settings[i].name))) {
      return &kp_settings[i];
    }
  }
  for (int i = 0; nearest && i < kp_setting_count; i++) {
    kp_nearest_offer(nearest, name, length, kp_settings[i].name);
  }
  return NULL;
}

static void read_variable(const char *variable) {
  const char *name = variable + strlen("KPMPI_");
  size_t length = strcspn(name, "=");
  kp_nearest nearest = {0};
  const kp_setting *entry = find(name, length, &nearest);
  char shown[KP_SETTING_NAME_SIZE];
  if (entry && name[length]) {
    set(entry, kp_setting_variable(entry, shown), name + length + 1);
  } else if (nearest.word) {
    char message[256];
    snprintf(message, sizeof message, "KPMPI_%.*s is not an option; the nearest is %s",
             length < 100 ? (int)length : 100, name,
             kp_setting_variable(find(nearest.word, strlen(nearest.word), NULL), shown));
    warn_later(message);
  }
}

void kp_options_read_environment(void) {
  char unused[KP_SETTING_NAME_SIZE];
  for (int i = 0; i < kp_setting_count; i++) {
    parse(&kp_settings[i], kp_settings[i].fallback, unused);
  }
  for (char **variable = environ; variable && *variable; variable++) {
    if (strncmp(*variable, "KPMPI_", strlen("KPMPI_")) == 0) {
      read_variable(*variable);
    }
  }
  /* space-time-stack takes any value for a yes, even 0, and so replaces a file unasked. */
  const char *export = getenv("KOKKOS_PROFILE_EXPORT_JSON");
  kp_options.export_sts_json =
      export && *export && !same_word(as_switch(export), strlen(as_switch(export)), "off", 3);
}

bool kp_options_is_own_argument(const char *argument) {
  return strncmp(argument, "--", 2) == 0 && find(argument + 2, strcspn(argument + 2, "="), NULL);
}

void kp_options_read_arguments(int argc, char **argv, bool shared) {
  bool chained = shared;
  for (int i = 0; i < argc && argv[i]; i++) {
    chained |= strncmp(argv[i], "--chain=", strlen("--chain=")) == 0;
  }
  /* argv[0] is the program or the first option, so words without dashes are passed over. */
  for (int i = 0; i < argc && argv[i]; i++) {
    if (strncmp(argv[i], "--", 2) != 0) {
      parse_number(argv[i], &kp_options.threshold);
      continue;
    }
    const char *name = argv[i] + 2;
    size_t length = strcspn(name, "=");
    kp_nearest nearest = {0};
    const kp_setting *entry = find(name, length, &nearest);
    char text[256];
    if (entry && (name[length] || strncmp(entry->values, "off|on", strlen("off|on")) == 0)) {
      snprintf(text, sizeof text, "--%s", entry->name);
      set(entry, text, name[length] ? name + length + 1 : "on");
    } else if (entry) {
      snprintf(text, sizeof text, "--%s needs a value, as in --%s=%s", entry->name, entry->name,
               entry->values);
      warn_later(text);
    } else if (!chained) {
      snprintf(text, sizeof text, "--%.*s is not an option; the nearest is --%s",
               length < 100 ? (int)length : 100, name, nearest.word);
      warn_later(text);
    }
  }
}

void kp_options_print_help(FILE *out) {
  fputs("kpmpi " KP_VERSION ", a profiler for Kokkos + MPI programs.\n" KP_SETTINGS_INTRODUCTION
        "\n\n",
        out);
  for (const kp_setting *entry = kp_settings; entry < kp_settings + kp_setting_count; entry++) {
    char name[KP_SETTING_NAME_SIZE];
    fprintf(out, "  %s, --%s=%s%s%s%s\n      %s\n", kp_setting_variable(entry, name), entry->name,
            entry->values, *entry->fallback ? "  (default " : "", entry->fallback,
            *entry->fallback ? ")" : "", entry->help);
  }
  fputs("\nRead a run with: kpreport top-down kpmpi-out\n", out);
}
