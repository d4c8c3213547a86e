/* kpreport run: becomes the command, with the variables set that make Kokkos load libkpmpi. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/args.h"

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

static bool chain_tool(const char *entry, size_t length) {
  const char *slash = memrchr(entry, '/', length);
  const char *chain = getenv("KPMPI_CHAIN");
  chain = chain ? chain : "";
  if (strncmp(slash ? slash + 1 : entry, LIBRARY, strlen(LIBRARY)) == 0 ||
      list_has(chain, entry, length)) {
    return true;
  }
  char *longer = NULL;
  if (asprintf(&longer, "%s%s%.*s", chain, chain[0] ? ";" : "", (int)length, entry) < 0) {
    return false;
  }
  bool ok = setenv("KPMPI_CHAIN", longer, 1) == 0;
  free(longer);
  return ok;
}

/* Kokkos loads one tool, so those that were asked for already are handed to kpmpi. */
static bool chain_tools(const char *variable) {
  const char *list = getenv(variable);
  while (list && *(list += strspn(list, ";"))) {
    size_t length = strcspn(list, ";");
    if (!chain_tool(list, length)) {
      return false;
    }
    list += length;
  }
  return true;
}

static bool holds(const void *data, size_t size, const char *text) {
  return memmem(data, size, text, strlen(text)) != NULL;
}

/* Whether the file is a program that holds, or links, a Kokkos that reads KOKKOS_TOOLS_LIBS. */
static bool has_new_kokkos(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR) ||
      status.st_size < 4) {
    return false;
  }
  size_t size = (size_t)status.st_size;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  void *data = file < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  bool found =
      data != MAP_FAILED && memcmp(data, "\177ELF", 4) == 0 &&
      (holds(data, size, "libkokkoscore.so.4") || holds(data, size, "libkokkoscore.so.5") ||
       (holds(data, size, "KOKKOS_TOOLS_LIBS") && holds(data, size, "Kokkos::initialize")));
  if (data != MAP_FAILED) {
    munmap(data, size);
  }
  if (file >= 0) {
    close(file);
  }
  return found;
}

/* Kokkos 3 reads only KOKKOS_PROFILE_LIBRARY. Later ones abort if it differs from the new variable,
 * and have every rank warn that it is deprecated, so it is left out where that is seen to be safe.
 */
static bool set_variables(const char *library, const char *const *words) {
  bool new_kokkos = false;
  for (const char *const *word = words; *word && !new_kokkos; word++) {
    new_kokkos = has_new_kokkos(*word);
  }
  return chain_tools("KOKKOS_TOOLS_LIBS") && chain_tools("KOKKOS_PROFILE_LIBRARY") &&
         setenv("KOKKOS_TOOLS_LIBS", library, 1) == 0 &&
         (new_kokkos ? unsetenv("KOKKOS_PROFILE_LIBRARY")
                     : setenv("KOKKOS_PROFILE_LIBRARY", library, 1)) == 0;
}

static int run(const kp_args *args) {
  char library[PATH_MAX];
  if (args->path_count == 0) {
    return kp_complain("run needs a command, as in: kpreport run -- mpirun -np 4 ./app");
  }
  if (!find_library(library)) {
    return KP_EXIT_ERROR;
  }
  if (!set_variables(library, args->paths)) {
    return kp_complain("out of memory");
  }
  execvp(args->paths[0], (char *const *)args->paths);
  return kp_complain("%s: cannot run: %s", args->paths[0], strerror(errno));
}

const kp_command kp_command_run = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "Run a command with the profiler switched on",
    .description =
        "Points KOKKOS_TOOLS_LIBS, and KOKKOS_PROFILE_LIBRARY for Kokkos 3, at the libkpmpi.so "
        "that belongs to this kpreport, and runs the command in kpreport's place, so that signals "
        "and the exit status are the command's own. A tool that those variables already name "
        "still gets every hook, through KPMPI_CHAIN. Options of the library are KPMPI_* variables.",
    .order = 150,
    .examples = {{"kpreport run -- mpirun -np 4 ./app", "Profile four ranks into kpmpi-out."},
                 {"mpirun -np 4096 kpreport run -- ./app",
                  "The same where the launcher does not pass the environment to other hosts."},
                 {"KPMPI_TIMELINE=1 kpreport run -- ./app", "Record a timeline too."}},
    .run = run,
};
