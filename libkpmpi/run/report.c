#include "libkpmpi/run/report.h"

#include <stdlib.h>
#include <unistd.h>

#include "analysis/sts.h"
#include "analysis/summary.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/options.h"

static void print_summary(const kp_profile *profile, const char *folder) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (!out) {
    return;
  }
  bool sts = kp_options.summary == KP_SUMMARY_STS;
  bool ok = sts ? kp_print_sts(out, profile, kp_options.threshold)
                : kp_print_summary(out, profile, folder);
  ok &= !ferror(out);
  if (fclose(out) == 0 && ok && text) {
    /* The report follows what the program has printed so far, as space-time-stack's does. */
    if (sts) {
      fflush(stdout);
    }
    kp_print(sts ? STDOUT_FILENO : STDERR_FILENO, text, length);
  }
  free(text);
}

static void export_sts_json(const kp_profile *profile) {
  FILE *out = fopen("noname.json", "we");
  bool ok = out && kp_print_sts_json(out, profile, kp_options.threshold) && !ferror(out);
  if (!out || fclose(out) != 0 || !ok) {
    kp_say("cannot write noname.json for KOKKOS_PROFILE_EXPORT_JSON");
  }
}

void kp_report_run(const kp_profile *profile, const char *folder) {
  if (kp_options.summary != KP_SUMMARY_NONE) {
    print_summary(profile, folder);
  }
  if (kp_options.export_sts_json) {
    export_sts_json(profile);
  }
}
