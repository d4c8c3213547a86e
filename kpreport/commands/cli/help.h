/* --help, printed from the table of commands. */
#ifndef KP_HELP_H
#define KP_HELP_H

#include "kpreport/commands/cli/command.h"

/* The list of commands, and the help of one of them. */
void kp_print_overview(FILE *out);
void kp_print_command_help(FILE *out, const kp_command *command);

#endif
