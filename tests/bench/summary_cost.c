/* Prints the CPU time of the reports that the library makes at the end of a run: summary_cost PATH
 */
#include <math.h>
#include <time.h>

#include "analysis/sts.h"
#include "analysis/summary.h"
#include "kpreport/load/input.h"
#include "tests/support/check.h"

enum { REPEATS = 20 };

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  kp_run_list runs = {0};
  kp_error error;
  bool found = kp_find_runs((const char *const *)argv + 1, (size_t)argc - 1, &runs, &error);
  kp_profile *profile = found ? kp_run_load(runs.runs[0], NULL, &error) : NULL;
  FILE *out = fopen("/dev/null", "we");
  CHECK_TEXT(profile ? "" : error.text, "");
  CHECK(out);
  double summary = INFINITY;
  double sts = INFINITY;
  for (int i = 0; i < REPEATS; i++) {
    double start = cpu_ms();
    CHECK(kp_print_summary(out, profile, "run"));
    double middle = cpu_ms();
    CHECK(kp_print_sts(out, profile, KP_DEFAULT_THRESHOLD_PCT));
    summary = fmin(summary, middle - start);
    sts = fmin(sts, cpu_ms() - middle);
  }
  printf("best of %d: SUMMARY=top %.2f ms, SUMMARY=sts %.2f ms\n", REPEATS, summary, sts);
  fclose(out);
  kp_profile_free(profile);
  kp_run_list_free(&runs);
  return 0;
}
