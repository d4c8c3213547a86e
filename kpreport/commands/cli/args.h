/* A command's parsed arguments. They point into argv and last as long as the process. */
#ifndef KP_ARGS_H
#define KP_ARGS_H

#include "kpreport/commands/cli/command.h"

struct kp_args {
  const kp_command *command;
  const char **paths; /* the operands, then NULL; all that follows "--" is one */
  size_t path_count;
  struct kp_given {
    const kp_option *option;
    const char *value;
  } * given;
  size_t given_count;
  bool help;
};

/* Parses the `argc` words that follow the command's name. False after printing what is wrong. Free
 * with kp_args_free either way. */
bool kp_args_parse(kp_args *args, const kp_command *command, int argc, char **argv);
void kp_args_free(kp_args *args);

/* The option's last value, "" for a switch that is on, or NULL if it was not given. */
const char *kp_arg(const kp_args *args, const char *name);

/* Whether the option was given, and its last value is `value`. */
bool kp_arg_is(const kp_args *args, const char *name, const char *value);

/* The value of a repeatable option's `index`th use, or NULL. */
const char *kp_arg_at(const kp_args *args, const char *name, size_t index);

/* The option as a number from `min` to `max`, or as a whole number of `min` or more. Each leaves
 * *value alone if the option was not given, and is false after printing an error. */
bool kp_arg_number(const kp_args *args, const char *name, double min, double max, double *value);
bool kp_arg_count(const kp_args *args, const char *name, size_t min, size_t *value);

#endif
