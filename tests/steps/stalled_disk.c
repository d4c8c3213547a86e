/* Preloaded into a test's process: the thread that takes snapshots cannot write until a file
 * "release" exists, and says "stalled" on standard output when it first tries. */
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *data, size_t size) {
  static bool has_stalled;
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  if (strcmp(name, "kpmpi-snapshot") == 0 && !has_stalled) {
    has_stalled = true;
    syscall(SYS_write, STDOUT_FILENO, "stalled\n", strlen("stalled\n"));
    while (access("release", F_OK) != 0) {
      usleep(2000);
    }
  }
  return syscall(SYS_write, file, data, size);
}
