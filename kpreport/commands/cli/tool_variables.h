/* The environment that makes Kokkos load libkpmpi on every rank of a command. */
#ifndef KP_TOOL_VARIABLES_H
#define KP_TOOL_VARIABLES_H

#include <stdbool.h>

/* Sets the variables in this process, for the command whose words end with NULL. With
 * `may_launch_ranks`, it also has Open MPI pass them on. False, after a message, if the library
 * cannot be found. */
bool kp_set_tool_variables(const char *const *command, bool may_launch_ranks);

#endif
