#include "kpreport/commands/cli/command.h"

#include <stdlib.h>

#define KP_ENTRY(symbol) extern const kp_command symbol;
#include "commands.inc"
#undef KP_ENTRY

static int by_order(const void *a, const void *b) {
  return (*(const kp_command *const *)a)->order - (*(const kp_command *const *)b)->order;
}

const kp_command *const *kp_commands(void) {
  static const kp_command *commands[] = {
#define KP_ENTRY(symbol) &(symbol),
#include "commands.inc"
#undef KP_ENTRY
      NULL};
  qsort((void *)commands, sizeof commands / sizeof(void *) - 1, sizeof(void *), by_order);
  return commands;
}

void kp_each_option(const kp_command *command, void (*visit)(const kp_option *, void *),
                    void *context) {
  for (const kp_option *const *list = command->options; *list; list++) {
    for (const kp_option *option = *list; option->name; option++) {
      visit(option, context);
    }
  }
}
