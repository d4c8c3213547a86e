/* Where results go: stdout, or the file of -o. A command that fails leaves that file as it was. */
#ifndef KP_OUTPUT_H
#define KP_OUTPUT_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/render/text/screen.h"

extern const kp_option kp_output_options[]; /* -o, --output */
extern const kp_option kp_screen_options[]; /* --full-names */

/* The stream, opened at the first call and closed by main, which also notices failed writes. NULL
 * after printing an error. */
FILE *kp_output(const kp_args *args);

/* Sets `screen` to that stream, for a text report. False after printing an error. */
bool kp_screen_open(kp_screen *screen, const kp_args *args);

/* Closes the stream, and returns the command's status, or KP_EXIT_ERROR if a write failed. A reader
 * that closed the pipe is no failure. */
int kp_output_finish(int status);

#endif
