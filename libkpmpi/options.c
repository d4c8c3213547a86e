#include "libkpmpi/options.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/spelling.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/record/labels.h"

enum { NAME_SIZE = 48, MAX_WARNINGS = 16 };

typedef enum { TEXT, NUMBER, CHOICE, PAIRS } option_type;

typedef struct {
  const char *name; /* as an argument has it */
  option_type type;
  size_t offset;
  const char *values; /* the choices in the order of their numbers, or a word for the help */
  const char *fallback;
  const char *help;
} option;

#define AT(member) offsetof(kp_option_values, member)

static const option options[] = {
    {"output", TEXT, AT(output), "FOLDER", "kpmpi-out", "Folder for runs."},
    {"run-id", TEXT, AT(run_id), "NAME", "", "Names the run, in place of the launcher's id."},
    {"summary", CHOICE, AT(summary), "top|sts|none", "top",
     "What rank 0 prints at the end; sts is space-time-stack's report, on stdout."},
    {"files", CHOICE, AT(files), "auto|all|merged", "auto",
     "Keep rank files beside the merged one; auto does up to 1,024 ranks."},
    {"reduce", CHOICE, AT(reduce), "off|on", "on", "Reduce over MPI at finalize."},
    {"reduce-timeout", NUMBER, AT(reduce_timeout), "SECONDS", "30",
     "How long to wait for ranks that have not signed in."},
    {"checkpoint", NUMBER, AT(checkpoint), "SECONDS", "300",
     "Time between snapshots of a running rank; 0 for none."},
    {"signals", CHOICE, AT(signals), "off|on", "on", "Save a snapshot on a fatal signal."},
    {"fence", CHOICE, AT(fence), "auto|always|never", "auto",
     "Fence around kernels; auto does for asynchronous ones with no device timer."},
    {"gpu", CHOICE, AT(gpu), "off|on|auto", "auto",
     "Time CUDA work on the device through CUPTI; on warns if that cannot be had."},
    {"mpi-calls", CHOICE, AT(mpi_calls), "off|on|auto", "auto",
     "Time MPI calls; auto does on tested MPIs and processors."},
    {"sites", CHOICE, AT(sites), "off|on", "on",
     "Record where each kernel, region and allocation was first seen."},
    {"timeline", CHOICE, AT(timeline), "off|on", "off", "Also record every event with its time."},
    {"timeline-limit", NUMBER, AT(timeline_limit), "MIB", "1024",
     "Stop a rank's timeline when its file is this large."},
    {"filter", TEXT, AT(filter), "REGEX", "",
     "Record only labels that match, and all beneath them."},
    {"log", CHOICE, AT(log), "off|on", "off",
     "Print each event to stderr; implies --fence=always."},
    {"nvtx", CHOICE, AT(nvtx), "off|on", "off", "Mirror regions and kernels as NVTX ranges."},
    {"chain", TEXT, AT(chain), "LIB;LIB", "", "Other Kokkos tools that get every hook too."},
    {"meta", PAIRS, AT(meta), "KEY=VALUE,...", "", "Stored with the run."},
    {"threshold", NUMBER, AT(threshold), "PCT", "0.1",
     "What --summary=sts leaves out; a bare number among the arguments sets it too."},
};

enum { OPTION_COUNT = sizeof options / sizeof *options };

kp_option_values kp_options;

static const kp_label *warnings[MAX_WARNINGS];
static int warnings_told;

static char lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c; }

/* Without strcasecmp, which follows the application's locale. */
static bool same_word(const char *typed, size_t length, const char *word, size_t word_length) {
  for (size_t i = 0; i < length && length == word_length; i++) {
    if (lower(typed[i]) != word[i] && !(typed[i] == '_' && word[i] == '-')) {
      return false;
    }
  }
  return length == word_length;
}

static const char *variable_name(const option *entry, char name[NAME_SIZE]) {
  char *end = stpcpy(name, "KPMPI_");
  for (const char *c = entry->name; *c; c++) {
    *end++ = (char)(*c == '-' ? '_' : *c - 'a' + 'A');
  }
  *end = '\0';
  return name;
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
                         char nearest[NAME_SIZE]) {
  char words[NAME_SIZE];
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
  snprintf(nearest, NAME_SIZE, "%s", best.word);
  return false;
}

static bool are_pairs(const char *text) {
  size_t key = strcspn(text, "=,");
  return *text == '\0' || (key > 0 && text[key] == '=');
}

static bool parse(const option *entry, const char *text, char nearest[NAME_SIZE]) {
  void *place = (char *)&kp_options + entry->offset;
  if (entry->type == NUMBER) {
    return parse_number(text, place);
  }
  if (entry->type == CHOICE) {
    return parse_choice(entry->values, text, place, nearest);
  }
  const kp_label *copy = text == entry->fallback ? NULL : kp_label_own(text);
  bool valid = entry->type == TEXT || are_pairs(text);
  *(const char **)place = copy && valid ? copy->text : entry->fallback;
  return valid;
}

static void set(const option *entry, const char *shown, const char *text) {
  char nearest[NAME_SIZE] = "";
  if (parse(entry, *text ? text : entry->fallback, nearest)) {
    return;
  }
  char message[512];
  snprintf(message, sizeof message, "%s=%.100s is not valid: it takes %s%s%s%s; using %s", shown,
           text, entry->type == NUMBER ? "a number, 0 or more" : entry->values,
           nearest[0] ? " (did you mean " : "", nearest, nearest[0] ? "?)" : "",
           *entry->fallback ? entry->fallback : "none");
  warn_later(message);
  parse(entry, entry->fallback, nearest);
}

static const option *find(const char *name, size_t length, kp_nearest *nearest) {
  for (int i = 0; i < OPTION_COUNT; i++) {
    if (same_word(name, length, options[i].name, strlen(options[i].name))) {
      return &options[i];
    }
  }
  for (int i = 0; nearest && i < OPTION_COUNT; i++) {
    kp_nearest_offer(nearest, name, length, options[i].name);
  }
  return NULL;
}

static void read_variable(const char *variable) {
  const char *name = variable + strlen("KPMPI_");
  size_t length = strcspn(name, "=");
  kp_nearest nearest = {0};
  const option *entry = find(name, length, &nearest);
  char shown[NAME_SIZE];
  if (entry && name[length]) {
    set(entry, variable_name(entry, shown), name + length + 1);
  } else if (nearest.word) {
    char message[256];
    snprintf(message, sizeof message, "KPMPI_%.*s is not an option; the nearest is %s",
             length < 100 ? (int)length : 100, name,
             variable_name(find(nearest.word, strlen(nearest.word), NULL), shown));
    warn_later(message);
  }
}

void kp_options_read_environment(void) {
  char unused[NAME_SIZE];
  for (int i = 0; i < OPTION_COUNT; i++) {
    parse(&options[i], options[i].fallback, unused);
  }
  for (char **variable = environ; variable && *variable; variable++) {
    if (strncmp(*variable, "KPMPI_", strlen("KPMPI_")) == 0) {
      read_variable(*variable);
    }
  }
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
    const option *entry = find(name, length, &nearest);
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
  fputs("kpmpi " KP_VERSION ", a profiler for Kokkos + MPI programs.\n"
        "Set an option as a variable, or as an argument in --kokkos-tools-args or "
        "KOKKOS_TOOLS_ARGS;\n"
        "arguments win. Switches take 1/0, on/off, true/false or yes/no.\n\n",
        out);
  for (const option *entry = options; entry < options + OPTION_COUNT; entry++) {
    char name[NAME_SIZE];
    fprintf(out, "  %s, --%s=%s%s%s%s\n      %s\n", variable_name(entry, name), entry->name,
            entry->values, *entry->fallback ? "  (default " : "", entry->fallback,
            *entry->fallback ? ")" : "", entry->help);
  }
  fputs("\nRead a run with: kpreport top-down kpmpi-out\n", out);
}
