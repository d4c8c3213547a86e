#include <string.h>

#include "packaging/manual/manual.h"

static bool takes_choice(const kp_option *option) {
  return option->value && strchr(option->value, '|');
}

static bool takes_file(const kp_option *option) {
  return option->value && (!strcmp(option->value, "FILE") || !strcmp(option->value, "PATH"));
}

static void put_choices(FILE *out, const char *choices) {
  for (; *choices; choices++) {
    fputc(*choices == '|' ? ' ' : *choices, out);
  }
}

static void bash_name(const kp_option *option, void *out) { fprintf(out, " --%s", option->name); }

static void bash_value(const kp_option *option, void *out) {
  if (option->value && !takes_file(option)) {
    fprintf(out, "        --%s) compopt +o default 2>/dev/null; words='", option->name);
    put_choices(out, takes_choice(option) ? option->value : "");
    fputs("' ;;\n", out);
  }
}

void kp_write_bash_completion(FILE *out) {
  fputs("# shellcheck shell=bash\n_kpreport() {\n"
        "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
        "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "  [[ $current == = ]] && current=\n"
        "  ((COMP_CWORD == 1)) && words='--help --version",
        out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    fprintf(out, " %s", (*command)->name);
  }
  fputs("'\n  ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in\n", out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    fprintf(out, "    %s)\n      case $previous in\n", (*command)->name);
    kp_each_option(*command, bash_value, out);
    fputs("        *) [[ $current == -* ]] && words='--help", out);
    kp_each_option(*command, bash_name, out);
    fputs("' ;;\n      esac ;;\n", out);
  }
  fputs("  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
        "complete -o default -F _kpreport kpreport\n",
        out);
}

/* The first sentence, inside single quotes and a specification of _arguments. */
static void zsh_text(FILE *out, const char *text) {
  for (; *text && *text != '\n' && !(text[0] == '.' && (text[1] == ' ' || !text[1])); text++) {
    if (*text == '\'') {
      fputs("'\\''", out);
    } else {
      fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
  }
}

static void zsh_option(const kp_option *option, void *out) {
  for (int is_letter = 0; is_letter <= (option->letter != 0); is_letter++) {
    if (is_letter) {
      fprintf(out, " \\\n      '-%c%s[", option->letter, option->value ? "+" : "");
    } else {
      fprintf(out, " \\\n      '*--%s%s[", option->name, option->value ? "=" : "");
    }
    zsh_text(out, option->help);
    fputc(']', out);
    if (takes_choice(option)) {
      fprintf(out, ":%s:(", option->name);
      put_choices(out, option->value);
      fputc(')', out);
    } else if (option->value) {
      fprintf(out, ":%s:%s", option->name, takes_file(option) ? "_files" : " ");
    }
    fputc('\'', out);
  }
}

void kp_write_zsh_completion(FILE *out) {
  fputs("#compdef kpreport\n\nif ((CURRENT == 2)); then\n  local -a names=(\n", out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    fprintf(out, "    '%s:", (*command)->name);
    zsh_text(out, (*command)->summary);
    fputs("'\n", out);
  }
  fputs("  )\n  _describe command names\n  return\nfi\n\nshift words\n((CURRENT--))\ncase "
        "$words[1] in\n",
        out);
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    fprintf(out, "  %s)\n    _arguments -S '--help[Show the help]'", (*command)->name);
    kp_each_option(*command, zsh_option, out);
    fputs(" \\\n      '*:path:_files' ;;\n", out);
  }
  fputs("esac\n", out);
}
