/* kpreport: picks the command, parses its arguments and runs it. */
#include <signal.h>
#include <string.h>

#include "formats/base/spelling.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/help.h"
#include "kpreport/commands/cli/output.h"

static const kp_command *find_command(const char *name) {
  kp_nearest nearest = {0};
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    if (strcmp((*command)->name, name) == 0) {
      return *command;
    }
    kp_nearest_offer(&nearest, name, strlen(name), (*command)->name);
  }
  if (kp_nearest_is_close(&nearest)) {
    kp_complain("no command '%s'; did you mean '%s'?", name, nearest.word);
  } else {
    kp_complain("no command '%s'; see kpreport --help", name);
  }
  return NULL;
}

static int run(int argc, char **argv) {
  if (argc < 2) {
    kp_print_overview(stderr);
    return KP_EXIT_ERROR;
  }
  if (strcmp(argv[1], "--version") == 0) {
    puts("kpreport (kpmpi) " KP_VERSION);
    return KP_EXIT_OK;
  }
  bool help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
  if (help && argc == 2) {
    kp_print_overview(stdout);
    return KP_EXIT_OK;
  }
  const kp_command *command = find_command(argv[help ? 2 : 1]);
  if (!command) {
    return KP_EXIT_ERROR;
  }
  kp_args args;
  int status = KP_EXIT_ERROR;
  bool parsed = kp_args_parse(&args, command, argc - 2, argv + 2);
  if (parsed && (help || args.help)) {
    kp_print_command_help(stdout, command);
    status = KP_EXIT_OK;
  } else if (parsed) {
    status = command->run(&args);
  }
  kp_args_free(&args);
  return status;
}

static void carry_on(int signal_number) { (void)signal_number; }

int main(int argc, char **argv) {
  /* These become failed writes. They are caught rather than ignored, and only where the caller did
   * not ignore them, so that the program of `kpreport run` inherits what it would have. */
  static const int write_signals[] = {SIGPIPE, SIGXFSZ};
  for (size_t i = 0; i < sizeof write_signals / sizeof *write_signals; i++) {
    if (signal(write_signals[i], carry_on) == SIG_IGN) {
      signal(write_signals[i], SIG_IGN);
    }
  }
  return kp_output_finish(run(argc, argv));
}
