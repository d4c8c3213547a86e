/* Preloaded, it makes every perf_event counter look as if it had counted for half of the time. Test
 * machines seldom have the hardware counters that really take turns. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
ssize_t read(int file, void *data, size_t size) {
  uint64_t id = 0;
  uint64_t *reading = data;
  ssize_t length = syscall(SYS_read, file, data, size);
  if (length == 3 * sizeof *reading && ioctl(file, PERF_EVENT_IOC_ID, &id) == 0) {
    reading[0] /= 2;
    reading[2] /= 2;
  }
  return length;
}
