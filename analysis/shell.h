/* Writes words of a command that the user is to paste into a shell. */
#ifndef KP_SHELL_H
#define KP_SHELL_H

#include <stdio.h>

/* Quoted only where it has to be, and always on one line. */
void kp_print_shell_word(FILE *out, const char *word);

#endif
