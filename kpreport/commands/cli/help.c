#include "kpreport/commands/cli/help.h"

#include <string.h>

enum { WIDTH = 80, OPTION_COLUMN = 24, COMMAND_COLUMN = 14 };

/* Continues the current line, which is filled up to `column`, and wraps at `indent`. */
static void print_wrapped(FILE *out, int column, int indent, const char *text) {
  if (column > 0 && column + 2 > indent) {
    fputc('\n', out);
    column = 0;
  }
  for (bool fresh = true; *text; text += *text == ' ') {
    int length = (int)strcspn(text, " \n");
    if (*text == '\n' || (!fresh && column + 1 + length > WIDTH)) {
      fputc('\n', out);
      text += *text == '\n';
      column = 0;
      fresh = true;
    }
    if (length > 0) {
      column += fprintf(out, "%*s%.*s", fresh ? indent - column : 1, "", length, text);
      text += length;
      fresh = false;
    }
  }
  fputc('\n', out);
}

static void print_option(const kp_option *option, void *out) {
  int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");
  column += fprintf(out, "--%s%s%s", option->name, option->value ? " " : "",
                    option->value ? option->value : "");
  print_wrapped(out, column, OPTION_COLUMN, option->help);
}

void kp_print_command_help(FILE *out, const kp_command *command) {
  fprintf(out, "Usage: kpreport %s [OPTIONS] %s\n\n", command->name,
          command->operands ? command->operands : "[PATH...]");
  print_wrapped(out, 0, 0, command->description);
  fputs("\nOptions:\n", out);
  kp_each_option(command, print_option, out);
  print_option(&(kp_option){"help", NULL, "Show this help.", 'h'}, out);
  fputs("\nExamples:\n", out);
  for (const kp_example *example = command->examples; example->command; example++) {
    fprintf(out, "  %s\n", example->command);
    print_wrapped(out, 0, 6, example->effect);
  }
}

void kp_print_overview(FILE *out) {
  fputs("Usage: kpreport COMMAND [OPTIONS] [PATH...]\n\n", out);
  print_wrapped(out, 0, 0, KP_OVERVIEW);
  fputs("\nCommands:\n", out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    print_wrapped(out, fprintf(out, "  %s", (*command)->name), COMMAND_COLUMN, (*command)->summary);
  }
  fputs("\nExamples:\n"
        "  kpreport run -- mpirun -np 4 ./app\n"
        "  kpreport top-down\n"
        "  kpreport json > new.json && kpreport compare base.json new.json\n\n"
        "kpreport COMMAND --help describes a command, and --version prints the version.\n",
        out);
  print_wrapped(out, 0, 0, "Exit status: " KP_EXIT_STATUSES);
}
