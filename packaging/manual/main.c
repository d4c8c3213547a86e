/* Usage: kp_manual FOLDER, which has man1 and man7 in it. */
#include <err.h>
#include <limits.h>

#include "packaging/manual/manual.h"

static char path[PATH_MAX];

static FILE *create(const char *folder, const char *prefix, const char *name, const char *suffix) {
  snprintf(path, sizeof path, "%s/%s%s%s", folder, prefix, name, suffix);
  FILE *out = fopen(path, "w");
  if (!out) {
    err(1, "%s: cannot write", path);
  }
  return out;
}

static void finish(FILE *out) {
  if (ferror(out) || fclose(out) != 0) {
    err(1, "%s: cannot write", path);
  }
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*write)(FILE *out);
  } files[] = {{"man7/kpmpi.7", kp_write_library_page},
               {"man1/kpreport.1", kp_write_overview_page},
               {"kpreport", kp_write_bash_completion},
               {"_kpreport", kp_write_zsh_completion}};
  if (argc != 2) {
    errx(2, "usage: kp_manual FOLDER");
  }
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    FILE *out = create(argv[1], "", files[i].name, "");
    files[i].write(out);
    finish(out);
  }
  for (const kp_command *const *command = kp_commands(); *command; command++) {
    FILE *out = create(argv[1], "man1/kpreport-", (*command)->name, ".1");
    kp_write_command_page(out, *command);
    finish(out);
  }
  return 0;
}
