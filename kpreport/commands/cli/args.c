#include "kpreport/commands/cli/args.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/spelling.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"

/* The command's option that `word`, such as "-o" or "--top=5", names. NULL after printing an error.
 */
static const kp_option *find_option(const kp_command *command, const char *word) {
  bool is_long = word[1] == '-';
  const char *name = word + (is_long ? 2 : 1);
  size_t length = strcspn(name, "=");
  kp_nearest nearest = {0};
  for (const kp_option *const *list = command->options; *list; list++) {
    for (const kp_option *option = *list; option->name; option++) {
      bool same_name = strlen(option->name) == length && strncmp(option->name, name, length) == 0;
      if (is_long ? same_name : option->letter == name[0]) {
        return option;
      }
      kp_nearest_offer(&nearest, name, length, option->name);
    }
  }
  if (kp_nearest_is_close(&nearest)) {
    kp_complain("%s has no option %s; did you mean --%s?", command->name, word, nearest.word);
  } else {
    kp_complain("%s has no option %s; see kpreport %s --help", command->name, word, command->name);
  }
  return NULL;
}

static bool is_choice(const char *choices, const char *value) {
  size_t length = strcspn(choices, "|");
  return (strlen(value) == length && strncmp(choices, value, length) == 0) ||
         (choices[length] && is_choice(choices + length + 1, value));
}

/* Takes the option at argv[*at], and its value with it. */
static bool parse_option(kp_args *args, int argc, char **argv, int *at) {
  const char *word = argv[*at];
  const kp_option *option = find_option(args->command, word);
  if (!option) {
    return false;
  }
  const char *value = NULL;
  if (word[1] != '-' && word[2]) {
    value = word + 2;
  } else if (strchr(word, '=')) {
    value = strchr(word, '=') + 1;
  }
  if (option->value && !value && *at + 1 < argc) {
    value = argv[++*at];
  }
  if (value && !option->value) {
    kp_complain("--%s takes no value", option->name);
    return false;
  }
  if (!value && option->value) {
    kp_complain("--%s needs a value: %s", option->name, option->value);
    return false;
  }
  if (value && strchr(option->value, '|') && !is_choice(option->value, value)) {
    kp_complain("--%s takes %s, not '%s'", option->name, option->value, value);
    return false;
  }
  args->given[args->given_count++] = (struct kp_given){option, value ? value : ""};
  return true;
}

bool kp_args_parse(kp_args *args, const kp_command *command, int argc, char **argv) {
  *args = (kp_args){.command = command};
  args->paths = (const char **)kp_xcalloc((size_t)argc + 1, sizeof *args->paths);
  args->given = kp_xcalloc((size_t)argc + 1, sizeof *args->given);
  bool options_ended = false;
  for (int at = 0; at < argc; at++) {
    const char *word = argv[at];
    if (options_ended || word[0] != '-' || word[1] == '\0') {
      args->paths[args->path_count++] = word;
    } else if (strcmp(word, "--") == 0) {
      options_ended = true;
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
      args->help = true;
    } else if (!parse_option(args, argc, argv, &at)) {
      return false;
    }
  }
  return true;
}

void kp_args_free(kp_args *args) {
  free((void *)args->paths);
  free(args->given);
}

const char *kp_arg_at(const kp_args *args, const char *name, size_t index) {
  for (size_t i = 0; i < args->given_count; i++) {
    if (strcmp(args->given[i].option->name, name) == 0 && index-- == 0) {
      return args->given[i].value;
    }
  }
  return NULL;
}

const char *kp_arg(const kp_args *args, const char *name) {
  for (size_t i = args->given_count; i-- > 0;) {
    if (strcmp(args->given[i].option->name, name) == 0) {
      return args->given[i].value;
    }
  }
  return NULL;
}

bool kp_arg_is(const kp_args *args, const char *name, const char *value) {
  return kp_arg(args, name) && strcmp(kp_arg(args, name), value) == 0;
}

bool kp_arg_number(const kp_args *args, const char *name, double min, double max, double *value) {
  const char *text = kp_arg(args, name);
  if (!text) {
    return true;
  }
  char *end = NULL;
  double number = strtod(text, &end);
  if (end == text || (*end && strcmp(end, "%") != 0) || !(number >= min && number <= max)) {
    kp_complain("--%s takes a number from %g to %g, not '%s'", name, min, max, text);
    return false;
  }
  *value = number;
  return true;
}

bool kp_arg_count(const kp_args *args, const char *name, size_t min, size_t *value) {
  const char *text = kp_arg(args, name);
  if (!text) {
    return true;
  }
  errno = 0;
  unsigned long long number = strtoull(text, NULL, 10);
  if (!text[0] || text[strspn(text, "0123456789")] || errno || number < min) {
    kp_complain("--%s takes a whole number of %zu or more, not '%s'", name, min, text);
    return false;
  }
  *value = (size_t)number;
  return true;
}
