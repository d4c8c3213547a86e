/* Writes the man pages and the shells' completion from the tables of commands and options. */
#ifndef KP_MANUAL_H
#define KP_MANUAL_H

#include "kpreport/commands/cli/command.h"

void kp_write_library_page(FILE *out);
void kp_write_overview_page(FILE *out);
void kp_write_command_page(FILE *out, const kp_command *command);

void kp_write_bash_completion(FILE *out);
void kp_write_zsh_completion(FILE *out);

#endif
