/* What a command is: one table of options, from which come parsing, help, the man pages and shell
 * completion. commands/NAME.c defines `const kp_command kp_command_NAME`. */
#ifndef KP_COMMAND_H
#define KP_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "kpreport/base/messages.h"

#define KP_OVERVIEW                                                                                \
  "Reports on the profiles that libkpmpi records. A PATH is a .kpt file, a run's folder, a "       \
  "folder of runs or a JSON report; none means $KPMPI_OUTPUT, or else kpmpi-out."
#define KP_EXIT_STATUSES                                                                           \
  "0 done, 1 compare or bench found a regression, 2 bad usage or unusable input, 3 an unsettled "  \
  "verdict under --strict."

/* Lists of options end with an entry of zeros. */
typedef struct {
  const char *name;  /* without the dashes */
  const char *value; /* NULL for a switch; else "N", "FILE", "PATH", or the choices as "a|b" */
  const char *help;
  char letter;
} kp_option;

typedef struct {
  const char *command;
  const char *effect;
} kp_example;

typedef struct kp_args kp_args;

typedef struct {
  const char *name;
  const char *operands; /* for the usage line; NULL means "[PATH...]" */
  const char *summary;  /* one line */
  const char *description;
  int order;                   /* in the list of commands */
  const kp_option *options[8]; /* NULL must follow the last list */
  kp_example examples[5];
  int (*run)(const kp_args *args); /* returns the exit status */
} kp_command;

/* Ends with NULL. */
const kp_command *const *kp_commands(void);

/* Calls `visit` for each of the command's options. */
void kp_each_option(const kp_command *command, void (*visit)(const kp_option *, void *),
                    void *context);

#endif
