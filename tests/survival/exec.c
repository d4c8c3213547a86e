/* exec FUNCTION PROGRAM [vfork]: inside the region "solve", replaces itself or a vforked child with
 * `PROGRAM -c 'echo $0 $FROM' word`. If it lives on, it runs the kernel "later". */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/tool.h"

static void replace(const char *function, char *path) {
  char *script = "echo $0 $FROM";
  char *words[] = {path, "-c", script, "word", NULL};
  char *env[] = {"FROM=argument", NULL};
  if (strcmp(function, "execl") == 0) {
    execl(path, path, "-c", script, "word", NULL);
  } else if (strcmp(function, "execlp") == 0) {
    execlp(path, path, "-c", script, "word", NULL);
  } else if (strcmp(function, "execle") == 0) {
    execle(path, path, "-c", script, "word", NULL, env);
  } else if (strcmp(function, "execv") == 0) {
    execv(path, words);
  } else if (strcmp(function, "execvp") == 0) {
    execvp(path, words);
  } else if (strcmp(function, "execve") == 0) {
    execve(path, words, env);
  } else if (strcmp(function, "execvpe") == 0) {
    execvpe(path, words, env);
  } else if (strcmp(function, "fexecve") == 0) {
    fexecve(open(path, O_RDONLY), words, env);
  } else {
    int (*exec_at)(int, char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
    exec_at(AT_FDCWD, path, words, env, 0);
  }
}

static void replace_child(const char *function, char *path) {
  /* NOLINTBEGIN(clang-analyzer-*fork,bugprone-unsafe-functions): vfork is what is tested. */
  pid_t child = vfork();
  if (child == 0) {
    replace(function, path);
    _exit(1);
  }
  /* NOLINTEND(clang-analyzer-*fork,bugprone-unsafe-functions) */
  CHECK(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv) {
  kp_kokkos_hooks tool;
  CHECK(argc > 2 && load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool));
  start_tool(&tool, NULL);
  tool.push_profile_region("solve");
  if (argc > 3) {
    replace_child(argv[1], argv[2]);
    CHECK(glob("kpmpi-out/*/*.kpt", 0, NULL, &(glob_t){0}) == GLOB_NOMATCH);
  } else {
    replace(argv[1], argv[2]);
    puts(strerror(errno));
  }
  uint64_t id = 0;
  tool.begin_parallel_for("later", 0, &id);
  tool.end_parallel_for(id);
  tool.pop_profile_region();
  tool.finalize_library();
  return 0;
}
