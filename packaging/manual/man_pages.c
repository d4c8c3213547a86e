#include "libkpmpi/core/option_table.h"
#include "packaging/manual/manual.h"

/* Text that roff takes as it is. A line of it ends a paragraph's line, too. */
static void put(FILE *out, const char *text) {
  static const char *const escapes[256] = {['-'] = "\\-",   ['\\'] = "\\e", ['\''] = "\\(aq",
                                           ['^'] = "\\(ha", ['|'] = "|\\:", ['\n'] = "\n.br\n\\&"};
  fputs("\\&", out);
  for (; *text; text++) {
    const char *escape = escapes[(unsigned char)*text];
    if (escape) {
      fputs(escape, out);
    } else {
      fputc(*text, out);
    }
  }
}

static void put_line(FILE *out, const char *text) {
  put(out, text);
  fputc('\n', out);
}

static void begin_page(FILE *out, const char *prefix, const char *name, int section,
                       const char *summary) {
  fprintf(out, ".TH %s%s %d \"\" \"kpmpi " KP_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s%s \\- ", prefix,
          name, section, prefix, name);
  put_line(out, summary);
}

static void put_option(const kp_option *option, void *out) {
  fputs(".TP\n\\fB", out);
  if (option->letter) {
    fprintf(out, "\\-%c, ", option->letter);
  }
  fputs("\\-\\-", out);
  put(out, option->name);
  fputs("\\fR \\fI", out);
  put(out, option->value ? option->value : "");
  fputs("\\fR\n", out);
  put_line(out, option->help);
}

void kp_write_command_page(FILE *out, const kp_command *command) {
  begin_page(out, "kpreport-", command->name, 1, command->summary);
  fprintf(out, ".SH SYNOPSIS\n.B kpreport %s\n[OPTIONS] ", command->name);
  put_line(out, command->operands ? command->operands : "[PATH...]");
  fputs(".SH DESCRIPTION\n", out);
  put_line(out, command->description);
  fputs(".SH OPTIONS\n", out);
  kp_each_option(command, put_option, out);
  put_option(&(kp_option){"help", NULL, "Show the help.", 'h'}, out);
  fputs(".SH EXAMPLES\n", out);
  for (const kp_example *example = command->examples; example->command; example++) {
    fputs(".TP\n", out);
    put_line(out, example->command);
    put_line(out, example->effect);
  }
  fputs(".SH SEE ALSO\n.BR kpreport (1),\n.BR kpmpi (7)\n", out);
}

void kp_write_overview_page(FILE *out) {
  begin_page(out, "", "kpreport", 1, "report on the profiles of Kokkos + MPI programs");
  fputs(".SH SYNOPSIS\n.B kpreport\nCOMMAND [OPTIONS] [PATH...]\n.SH DESCRIPTION\n", out);
  put_line(out, KP_OVERVIEW);
  fputs(".SH COMMANDS\n", out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    fprintf(out, ".TP\n.BR kpreport-%s (1)\n", (*command)->name);
    put_line(out, (*command)->summary);
  }
  fputs(".SH EXIT STATUS\n", out);
  put_line(out, KP_EXIT_STATUSES);
  fputs(".SH SEE ALSO\n.BR kpmpi (7)\n", out);
}

void kp_write_library_page(FILE *out) {
  begin_page(out, "", "kpmpi", 7, "a profiler for Kokkos + MPI programs");
  fputs(".SH SYNOPSIS\n", out);
  put_line(out,
           "KOKKOS_TOOLS_LIBS=/path/libkpmpi.so mpirun -np 4 ./app\nkpreport top-down kpmpi-out");
  fputs(".SH DESCRIPTION\n", out);
  put_line(out,
           "Each rank records a tree of regions and kernels and its memory peaks into a .kpt file. "
           "At MPI_Finalize the ranks are merged, and rank 0 prints a summary. Kokkos 3 reads "
           "KOKKOS_PROFILE_LIBRARY in place of KOKKOS_TOOLS_LIBS.");
  fputs(".SH OPTIONS\n", out);
  put_line(out, KP_SETTINGS_INTRODUCTION);
  for (const kp_setting *entry = kp_settings; entry < kp_settings + kp_setting_count; entry++) {
    char text[256];
    char name[KP_SETTING_NAME_SIZE];
    snprintf(text, sizeof text, "%s, --%s=%s", kp_setting_variable(entry, name), entry->name,
             entry->values);
    fputs(".TP\n.B ", out);
    put_line(out, text);
    put_line(out, entry->help);
    if (*entry->fallback) {
      snprintf(text, sizeof text, "The default is %s.", entry->fallback);
      put_line(out, text);
    }
  }
  fputs(".SH SEE ALSO\n.BR kpreport (1)\n", out);
}
