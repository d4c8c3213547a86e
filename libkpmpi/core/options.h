/* The library's options, from KPMPI_* variables and the tool's arguments. They are constant from
 * the moment that recording starts. Texts are never NULL, and last as long as the process. */
#ifndef KP_OPTIONS_H
#define KP_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>

#include "libkpmpi/core/option_table.h"

enum { KP_MAX_ARGUMENTS = 256 };

/* Only options.c can change them. */
extern __attribute__((visibility("hidden"))) const kp_option_values *const kp_options_in_force;
#define kp_options (*kp_options_in_force)

/* Sets the defaults, and then what the environment says. Call it first, and once. */
void kp_options_read_environment(void);

/* Takes kpmpi's options out of the `count` words, whose texts it does not keep. The other words
 * move to the front, and the result is their number. Once options are final, one that would change
 * a value gets a warning instead. */
int kp_options_read_arguments(int count, char **words);

/* Reads the arguments that Kokkos is going to pass, from the command line or KOKKOS_TOOLS_ARGS. A
 * program that calls kpmpi.h starts recording before Kokkos gets to pass them. */
void kp_options_read_launch_arguments(void);

/* Whether the user has given a valid value to the option with this name, such as "sample". */
bool kp_option_is_chosen(const char *name);

/* Warns of each of the words that looks like an option, for when no chained tool can want it. */
void kp_options_warn_of_unknown(int count, char *const *words);

/* Has rank 0 print a warning about the options, once. The rank may not be known before they are
 * final, so until then the warning is kept. */
void kp_options_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Makes the options constant, and prints the warnings that were kept. */
void kp_options_make_final(void);

/* Prints every option with its default. */
void kp_options_print_help(FILE *out);

#endif
