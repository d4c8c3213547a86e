#include "kpreport/commands/cli/tool_variables.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/query/sites/kokkos_version.h"

#define LIBRARY "libkpmpi.so"

/* In an install prefix that may have moved, or in the build folder. */
static bool find_library(char found[PATH_MAX]) {
  static const char *const folders[] = {KP_BIN_TO_LIB, "../lib"};
  char own[PATH_MAX];
  if (!realpath("/proc/self/exe", own)) {
    kp_complain("cannot find where kpreport is: /proc/self/exe: %s", strerror(errno));
    return false;
  }
  *strrchr(own, '/') = '\0';
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/" LIBRARY, own, folders[i]);
    if (realpath(path, found)) {
      return true;
    }
  }
  kp_complain("%s/" KP_BIN_TO_LIB "/" LIBRARY ": not found; is kpmpi fully installed?", own);
  return false;
}

static const char *value_of(const char *variable) {
  const char *value = getenv(variable);
  return value ? value : "";
}

/* Takes the value. */
static void set_variable(const char *variable, char *value) {
  kp_check_memory(setenv(variable, value, 1) == 0);
  free(value);
}

static bool list_has(const char *list, const char *entry, size_t length) {
  for (const char *at = list; *at; at += strspn(at, ";")) {
    size_t size = strcspn(at, ";");
    if (size == length && strncmp(at, entry, length) == 0) {
      return true;
    }
    at += size;
  }
  return false;
}

/* Kokkos loads one tool, so those that were asked for already are handed to kpmpi. */
static void chain_tools(const char *list) {
  for (size_t length = 0; *(list += strspn(list, ";")); list += length) {
    length = strcspn(list, ";");
    const char *slash = memrchr(list, '/', length);
    const char *chain = value_of("KPMPI_CHAIN");
    if (strncmp(slash ? slash + 1 : list, LIBRARY, strlen(LIBRARY)) != 0 &&
        !list_has(chain, list, length)) {
      set_variable("KPMPI_CHAIN",
                   kp_xasprintf("%s%s%.*s", chain, chain[0] ? ";" : "", (int)length, list));
    }
  }
}

/* Open MPI's mpirun gives ranks on other hosts little but the variables that start with OMPI_, so
 * the options travel under such names too, and the library reads them there. */
static void carry_options(void) {
  /* By index, since putenv may move the list. It adds to the end. */
  for (size_t i = 0; environ[i]; i++) {
    if (strncmp(environ[i], "KPMPI_", strlen("KPMPI_")) == 0) {
      kp_check_memory(putenv(kp_xasprintf("OMPI_%s", environ[i])) == 0);
    }
  }
}

/* After sbatch --export=NONE, or with a list of names, srun passes on only what this variable
 * lists. */
static void add_to_slurm_exports(void) {
  static const char exports[] = "SLURM_EXPORT_ENV";
  const char *listed = getenv(exports);
  if (!listed || strncasecmp(listed, "ALL", strlen("ALL")) == 0) {
    return;
  }
  char *names = kp_xstrdup(strcasecmp(listed, "NONE") == 0 ? "" : listed);
  for (char **setting = environ; *setting; setting++) {
    if (strncmp(*setting, "KPMPI_", strlen("KPMPI_")) == 0 ||
        strstr(*setting, "KOKKOS_TOOLS_LIBS=") == *setting ||
        strstr(*setting, "KOKKOS_PROFILE_LIBRARY=") == *setting) {
      char *longer = kp_xasprintf("%s%s%.*s", names, names[0] ? "," : "",
                                  (int)strcspn(*setting, "="), *setting);
      free(names);
      names = longer;
    }
  }
  set_variable(exports, names);
}

/* The command with which Open MPI 4 starts its daemons, which a site may have set in a file. The
 * caller frees it. */
static char *find_daemon_command(const char *variable) {
  static const char key[] = "mca:orte:base:param:orte_launch_agent:value:";
  char *command = kp_xstrdup(getenv(variable) ? getenv(variable) : "orted");
  FILE *settings = popen("ompi_info --parsable --param orte all --level 9 2>/dev/null", "re");
  char line[PATH_MAX];
  while (settings && fgets(line, sizeof line, settings)) {
    if (!getenv(variable) && strncmp(line, key, strlen(key)) == 0) {
      const char *value = line + strlen(key) + (line[strlen(key)] == '"');
      free(command);
      command = kp_xstrndup(value, strcspn(value, "\"\n"));
    }
  }
  if (settings) {
    pclose(settings);
  }
  return command;
}

/* Kokkos needs its variables under their own names. Open MPI 5 has a list of names to pass on. Open
 * MPI 4's lists clash with the user's own, so its remote daemons are started through env
 * instead, and the ranks inherit from them. That command goes through a shell or none, depending on
 * the batch system, so a path that needs quoting has to go on a list after all. */
static void carry_library(const char *library, bool with_old_variable) {
  static const char passed_on[] = "PMIX_MCA_pmdl_ompi_include_envars";
  static const char daemon[] = "OMPI_MCA_orte_launch_agent";
  set_variable(passed_on, kp_xasprintf("%s,KOKKOS_TOOLS_LIBS,KOKKOS_PROFILE_LIBRARY",
                                       getenv(passed_on) ? getenv(passed_on) : "OMPI_*"));
  if (!strpbrk(library, " \t\n\"'`$\\;&|<>()*?[]{}!#~")) {
    char *command = find_daemon_command(daemon);
    set_variable(daemon, kp_xasprintf("env KOKKOS_TOOLS_LIBS=%s%s%s %s", library,
                                      with_old_variable ? " KOKKOS_PROFILE_LIBRARY=" : "",
                                      with_old_variable ? library : "", command));
    free(command);
  } else {
    set_variable(
        "OMPI_MCA_mca_base_env_list_internal",
        kp_xasprintf("KOKKOS_TOOLS_LIBS%s", with_old_variable ? ";KOKKOS_PROFILE_LIBRARY" : ""));
  }
}

/* Kokkos 3 reads only KOKKOS_PROFILE_LIBRARY. Later ones have every rank warn that it is
 * deprecated, so it is left out when the command names a program with such a Kokkos. */
bool kp_set_tool_variables(const char *const *command, bool may_launch_ranks) {
  char library[PATH_MAX];
  if (!find_library(library)) {
    return false;
  }
  bool needs_old_variable = true;
  for (const char *const *word = command; *word && needs_old_variable; word++) {
    needs_old_variable = !kp_program_reads_tools_libs(*word);
  }
  chain_tools(value_of("KOKKOS_TOOLS_LIBS"));
  chain_tools(value_of("KOKKOS_PROFILE_LIBRARY"));
  set_variable("KOKKOS_TOOLS_LIBS", kp_xstrdup(library));
  unsetenv("KOKKOS_PROFILE_LIBRARY");
  if (needs_old_variable) {
    set_variable("KOKKOS_PROFILE_LIBRARY", kp_xstrdup(library));
  }
  if (may_launch_ranks) {
    add_to_slurm_exports();
    carry_options();
    carry_library(library, needs_old_variable);
  }
  return true;
}
