#include "libkpmpi/record/process.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "analysis/core_set.h"
#include "analysis/line.h"
#include "analysis/shell.h"
#include "formats/model/secrets.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/record/facts.h"

static _Atomic uint32_t host_label;

static void describe_command(void) {
  char words[4096];
  char command[2 * sizeof words] = "";
  size_t length = kp_read_small_file("/proc/self/cmdline", words, sizeof words);
  FILE *out = fmemopen(command, sizeof command - 1, "w");
  for (size_t at = 0; out && at < length; at += strlen(words + at) + 1) {
    fputs(at ? " " : "", out);
    kp_print_shell_word(out, words + at);
  }
  if (out) {
    fclose(out);
  }
  char *masked = kp_masked_command(command);
  kp_fact_set_text(KP_RUN_COMMAND, masked ? masked : "");
  free(masked);
  kp_fact_set_text(KP_RUN_PROGRAM, program_invocation_short_name);
}

static void describe_cores(void) {
  cpu_set_t cores[4];
  static uint32_t allowed[8 * sizeof cores];
  size_t count = 0;
  uint32_t end = sched_getaffinity(0, sizeof cores, cores) == 0 ? 8 * sizeof cores : 0;
  for (uint32_t core = 0; core < end; core++) {
    if (CPU_ISSET_S(core, sizeof cores, cores)) {
      allowed[count++] = core;
    }
  }
  kp_fact_set_text(KP_RANK_CORES, kp_rank_list(allowed, count, SIZE_MAX).text);
}

/* The cores that the job may use on this host: its cgroup's, or else all. */
static void describe_host_cores(const char *groups) {
  const char *group = strstr(groups, "0::");
  group = group ? group + strlen("0::") : "";
  char path[PATH_MAX];
  char list[1024];
  snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/cpuset.cpus.effective", (int)strcspn(group, "\n"),
           group);
  if (!kp_read_small_file(path, list, sizeof list) &&
      !kp_read_small_file("/sys/fs/cgroup/cpuset/cpuset.effective_cpus", list, sizeof list)) {
    kp_read_small_file("/sys/devices/system/cpu/online", list, sizeof list);
  }
  kp_core_set cores = {0};
  kp_core_set_add(&cores, list);
  kp_fact_set(KP_RANK_HOST_CORES, cores.count);
}

/* The lowest limit on the way up from the group that follows `marker` in /proc/self/cgroup. */
static uint64_t cgroup_limit(const char *groups, const char *marker, const char *mount,
                             const char *file, uint64_t limit) {
  const char *group = strstr(groups, marker);
  if (!group) {
    return limit;
  }
  group += strlen(marker);
  for (size_t length = strcspn(group, "\n");; length--) {
    if (group[length] == '/' || group[length] == '\n' || group[length] == '\0') {
      char path[PATH_MAX];
      char text[32];
      snprintf(path, sizeof path, "%s%.*s/%s", mount, (int)length, group, file);
      kp_read_small_file(path, text, sizeof text);
      uint64_t bytes = kp_number_after(text, "");
      if (bytes > 0 && bytes < limit) {
        limit = bytes;
      }
    }
    if (length == 0) {
      return limit;
    }
  }
}

static void describe_memory_limit(const char *groups) {
  uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * getauxval(AT_PAGESZ);
  limit = cgroup_limit(groups, "0::", "/sys/fs/cgroup", "memory.max", limit);
  limit = cgroup_limit(groups, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", limit);
  kp_fact_set(KP_RANK_MEMORY_LIMIT, limit);
}

void kp_process_describe(void) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  const kp_label *label = kp_label_own(host);
  atomic_store(&host_label, label ? label->id : 0);
  kp_fact_set(KP_RANK_PID, (uint64_t)getpid());
  kp_fact_set(KP_RANK_STARTED, kp_clock_origin().real_ns);
  kp_fact_set_text(KP_RUN_TOOL_VERSION, KP_VERSION);
  describe_command();
  describe_cores();
  char groups[2048];
  kp_read_small_file("/proc/self/cgroup", groups, sizeof groups);
  describe_host_cores(groups);
  describe_memory_limit(groups);
}

uint32_t kp_process_host_label(void) { return atomic_load(&host_label); }

uint64_t kp_process_rss(void) {
  char text[128];
  kp_read_small_file("/proc/self/statm", text, sizeof text);
  return kp_number_after(text, " ") * getauxval(AT_PAGESZ);
}

/* Not getrusage, whose peak starts from that of the launcher which forked this process. */
void kp_process_measure(void) {
  static char status[8192];
  kp_read_small_file("/proc/self/status", status, sizeof status);
  kp_fact_set(KP_RANK_RSS_PEAK, kp_number_after(status, "\nVmHWM:") << 10);
  kp_fact_set(KP_RANK_RSS, kp_number_after(status, "\nVmRSS:") << 10);
  kp_fact_set(KP_RANK_TOOL_BYTES, kp_pages_peak());
}
