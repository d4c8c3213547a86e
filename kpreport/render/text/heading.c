#include "kpreport/render/text/heading.h"

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/base/units.h"

static void caution(const kp_screen *screen, kp_style style, const char *text) {
  if (text && text[0]) {
    kp_screen_say(screen, style, "%s", text);
  }
}

void kp_print_heading(const kp_screen *screen, const kp_profile *profile) {
  kp_screen_say(screen, KP_BOLD, "%s", kp_headline(profile).text);
  caution(screen, KP_RED, kp_incomplete_line(profile).text);
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  if (filter[0]) {
    kp_screen_say(screen, KP_YELLOW, "Holds only what passed the filter %s", filter);
  }
}

void kp_print_time_caveats(const kp_screen *screen, const kp_profile *profile) {
  caution(screen, KP_YELLOW, kp_mpi_caveat(profile));
  caution(screen, KP_YELLOW, kp_timing_caveat(profile));
  kp_stat dropped = kp_rank_stat(profile, KP_RANK_GPU_DROPPED);
  if (dropped.sum > 0) {
    kp_screen_say(screen, KP_YELLOW, "%s GPU records were dropped, so GPU times are too low.",
                  kp_count((double)dropped.sum).text);
  }
}
