#include "libkpmpi/core/options.h"

#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/spelling.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/base/small_file.h"

enum { MAX_WARNINGS = 24 };

static kp_option_values values;
const kp_option_values *const kp_options_in_force = &values;
static bool are_final;

/* The text that each option was last set to, in the order of kp_settings. */
static const char *given[KP_MAX_SETTINGS];
static bool is_chosen[KP_MAX_SETTINGS]; /* by the user, even if as the default */

static char warnings[MAX_WARNINGS][768];
static int warning_count;

void kp_options_warn(const char *format, ...) {
  if (warning_count == MAX_WARNINGS) {
    return;
  }
  char *message = warnings[warning_count];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof warnings[0], format, arguments);
  va_end(arguments);
  for (int i = 0; i < warning_count; i++) {
    if (strcmp(warnings[i], message) == 0) {
      return;
    }
  }
  warning_count++;
  if (are_final) {
    kp_say_once("%s", message);
  }
}

/* Whether the first `length` characters that were typed spell the word, which ends at a "|" or with
 * its text. Letter case and "_" for "-" make no difference, in any locale. */
static bool spells(const char *typed, size_t length, const char *word) {
  if (strcspn(word, "|") != length) {
    return false;
  }
  for (size_t i = 0; i < length; i++) {
    int lower = typed[i] >= 'A' && typed[i] <= 'Z' ? typed[i] - 'A' + 'a' : typed[i];
    if ((lower == '_' ? '-' : lower) != word[i]) {
      return false;
    }
  }
  return true;
}

static const char *next_choice(const char *choice) {
  const char *bar = strchr(choice, '|');
  return bar ? bar + 1 : NULL;
}

/* The number of the text among choices such as "a|b|c", or -1. */
static int find_choice(const char *choices, const char *text) {
  for (int number = 0; choices; choices = next_choice(choices), number++) {
    if (spells(text, strlen(text), choices)) {
      return number;
    }
  }
  return -1;
}

static bool means_off(const char *text) { return find_choice("off|0|false|no", text) >= 0; }

static int parse_choice(const char *choices, const char *text) {
  if (find_choice("1|true|yes", text) >= 0) {
    return find_choice(choices, "on");
  }
  return find_choice(choices, means_off(text) ? "off" : text);
}

static bool parse_number(const char *text, double *value) {
  char *end = NULL;
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  *value = strtod_l(text, &end, plain);
  freelocale(plain);
  return end > text && *end == '\0' && *value >= 0 && *value <= 1e9;
}

static bool is_valid(const kp_setting *entry, const char *text) {
  size_t key_length = strcspn(text, "=,");
  switch (entry->type) {
  case KP_SETTING_NUMBER:
    return parse_number(text, &(double){0});
  case KP_SETTING_CHOICE:
    return parse_choice(entry->values, text) >= 0;
  case KP_SETTING_PAIRS:
    return key_length > 0 && text[key_length] == '=';
  default:
    return true;
  }
}

/* The text is valid, and lasts as long as the process. */
static void store(const kp_setting *entry, const char *text) {
  void *place = (char *)&values + entry->offset;
  given[entry - kp_settings] = text;
  if (entry->type == KP_SETTING_NUMBER) {
    parse_number(text, place);
  } else if (entry->type == KP_SETTING_CHOICE) {
    *(int *)place = parse_choice(entry->values, text);
  } else {
    *(const char **)place = text;
  }
}

static void warn_of_value(const kp_setting *entry, const char *shown, const char *text) {
  char hint[KP_SETTING_NAME_SIZE + 32] = "";
  if (entry->type == KP_SETTING_CHOICE) {
    char choices[KP_SETTING_NAME_SIZE];
    kp_nearest nearest = {0};
    snprintf(choices, sizeof choices, "%s", entry->values);
    for (char *rest = choices; rest;) {
      kp_nearest_offer(&nearest, text, strlen(text), strsep(&rest, "|"));
    }
    snprintf(hint, sizeof hint, " (did you mean %s?)", nearest.word);
  }
  kp_options_warn("%s=%.100s is not valid: it takes %s%s; using %s", shown, text,
                  entry->type == KP_SETTING_NUMBER ? "a number, 0 or more" : entry->values, hint,
                  *entry->fallback ? entry->fallback : "none");
}

/* `shown` is the option's name as the user gave it. */
static void set(const kp_setting *entry, const char *shown, const char *text) {
  if (!*text) {
    text = entry->fallback;
  } else if (!is_valid(entry, text)) {
    warn_of_value(entry, shown, text);
    text = entry->fallback;
  }
  if (!are_final) {
    is_chosen[entry - kp_settings] = text != entry->fallback;
  }
  if (strcmp(text, given[entry - kp_settings]) == 0) {
    return;
  }
  if (are_final) {
    kp_options_warn("%s came after recording began, and is ignored; set it in the environment",
                    shown);
    return;
  }
  char *copy = kp_keep(strlen(text) + 1, 1);
  if (copy) {
    store(entry, memcpy(copy, text, strlen(text) + 1));
  }
}

/* The option that the text names, up to its end or its "="; NULL if there is none. */
static const kp_setting *find(const char *name) {
  for (int i = 0; i < kp_setting_count; i++) {
    if (spells(name, strcspn(name, "="), kp_settings[i].name)) {
      return &kp_settings[i];
    }
  }
  return NULL;
}

bool kp_option_is_chosen(const char *name) { return is_chosen[find(name) - kp_settings]; }

static const kp_setting *find_nearest(const char *name) {
  kp_nearest nearest = {0};
  for (int i = 0; i < kp_setting_count; i++) {
    kp_nearest_offer(&nearest, name, strcspn(name, "="), kp_settings[i].name);
  }
  return find(nearest.word);
}

static void read_variable(const char *variable) {
  const char *name = variable + strlen("KPMPI_");
  const char *sign = strchr(name, '=');
  const kp_setting *entry = find(name);
  char shown[KP_SETTING_NAME_SIZE];
  if (sign && entry) {
    set(entry, kp_setting_variable(entry, shown), sign + 1);
  } else if (sign) {
    kp_options_warn("%.*s is not an option; the nearest is %s", (int)(sign - variable), variable,
                    kp_setting_variable(find_nearest(name), shown));
  }
}

/* Open MPI's mpirun passes on only the variables whose names start with this. */
#define CARRIER_PREFIX "OMPI_"

/* Whether the setting is kpreport run's copy of a variable that has not itself reached this host.
 */
static bool is_carried_option(const char *setting) {
  if (strncmp(setting, CARRIER_PREFIX "KPMPI_", strlen(CARRIER_PREFIX "KPMPI_")) != 0) {
    return false;
  }
  char name[KP_SETTING_NAME_SIZE];
  setting += strlen(CARRIER_PREFIX);
  snprintf(name, sizeof name, "%.*s", (int)strcspn(setting, "="), setting);
  return !getenv(name);
}

void kp_options_read_environment(void) {
  for (int i = 0; i < kp_setting_count; i++) {
    store(&kp_settings[i], kp_settings[i].fallback);
  }
  for (char **variable = environ; variable && *variable; variable++) {
    if (strncmp(*variable, "KPMPI_", strlen("KPMPI_")) == 0) {
      read_variable(*variable);
    } else if (is_carried_option(*variable)) {
      read_variable(*variable + strlen(CARRIER_PREFIX));
    }
  }
  /* space-time-stack takes any value for a yes, even 0, and so replaces a file unasked. */
  const char *export = getenv("KOKKOS_PROFILE_EXPORT_JSON");
  values.export_sts_json = export && *export && !means_off(export);
}

static bool is_option(const char *word) { return strncmp(word, "--", 2) == 0; }

/* `next` is the word after the option, or NULL. Returns whether that was its value. */
static bool read_option(const kp_setting *entry, const char *word, const char *next) {
  char shown[KP_SETTING_NAME_SIZE];
  snprintf(shown, sizeof shown, "--%s", entry->name);
  const char *sign = strchr(word, '=');
  bool is_switch = find_choice(entry->values, "on") >= 0;
  if (sign) {
    set(entry, shown, sign + 1);
  } else if (next && !is_option(next) && (!is_switch || is_valid(entry, next))) {
    set(entry, shown, next);
    return true;
  } else if (is_switch) {
    set(entry, shown, "on");
  } else {
    kp_options_warn("%s needs a value, as in %s=%s", shown, shown, entry->values);
  }
  return false;
}

int kp_options_read_arguments(int count, char **words) {
  const kp_setting *threshold = find("threshold");
  bool follows_unknown_option = false;
  int others = 0;
  for (int i = 0; i < count; i++) {
    char *word = words[i];
    const kp_setting *entry = is_option(word) ? find(word + 2) : NULL;
    if (!entry) {
      words[others++] = word;
      if (!follows_unknown_option && is_valid(threshold, word)) {
        set(threshold, "--threshold", word);
      }
    } else if (read_option(entry, word, i + 1 < count ? words[i + 1] : NULL)) {
      i++;
    }
    follows_unknown_option = !entry && word[0] == '-' && !strchr(word, '=');
  }
  return others;
}

void kp_options_read_launch_arguments(void) {
  static const char option[] = "--kokkos-tools-args=";
  static char line[1 << 16];
  size_t length = kp_read_small_file("/proc/self/cmdline", line, sizeof line);
  char *text = NULL;
  for (char *word = line; word < line + length; word += strlen(word) + 1) {
    if (strncmp(word, option, strlen(option)) == 0) {
      text = word + strlen(option);
    }
  }
  const char *variable = getenv("KOKKOS_TOOLS_ARGS");
  if (!text) {
    snprintf(line, sizeof line, "%s", variable ? variable : "");
    text = line;
  }
  /* Kokkos drops quotation marks around the whole text, and splits it at spaces. */
  text += text[0] == '"';
  char *quote = strrchr(text, '"');
  if (quote && !quote[1]) {
    *quote = '\0';
  }
  char *words[KP_MAX_ARGUMENTS];
  int count = 0;
  while (count < KP_MAX_ARGUMENTS && (words[count] = strtok_r(text, " ", &text))) {
    count++;
  }
  kp_options_read_arguments(count, words);
}

void kp_options_warn_of_unknown(int count, char *const *words) {
  for (int i = 0; i < count; i++) {
    if (is_option(words[i])) {
      kp_options_warn("%.*s is not an option; the nearest is --%s", (int)strcspn(words[i], "="),
                      words[i], find_nearest(words[i] + 2)->name);
    }
  }
}

void kp_options_make_final(void) {
  if (values.log) {
    values.fence = KP_FENCE_ALWAYS;
  }
  are_final = true;
  for (int i = 0; i < warning_count; i++) {
    kp_say_once("%s", warnings[i]);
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
