/* What the text reports of one run share: their options, their heading and their footnotes. */
#ifndef KP_TEXT_VIEW_H
#define KP_TEXT_VIEW_H

#include "analysis/line.h"
#include "analysis/outline.h"
#include "formats/base/units.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/render/text/grid.h"

typedef struct {
  kp_limits limits; /* --threshold and --depth */
  size_t top;       /* --top */
  bool show_sites;  /* --sites */
  bool by_host;     /* --by host */
  bool filtered;    /* by --focus or --ignore */
} kp_view_options;

/* The caller sets the first five members, which are borrowed, and leaves the rest zero. */
typedef struct {
  const kp_profile *profile;
  const char *source; /* the folder or file that it was read from */
  kp_sites *sites;
  kp_screen screen;
  kp_view_options options;
  /* kp_view_begin sets these. */
  double wall_ns;
  uint32_t ranks;
  bool has_spread; /* several ranks, or an unknown number */
  bool device_timed;
  /* What has been printed and needs a footnote. */
  bool saw_launch_only;
  double worst_tool_share;
  const char *worst_tool_label;
} kp_text_view;

/* "run ID, recorded 3 hours ago", or just "run ID" where the input has no date. */
kp_line kp_run_id_and_age(const kp_profile *profile);

/* Prints what the run was, its id and age, whether it is incomplete, and the filter that it was
 * recorded with. */
void kp_view_begin(kp_text_view *view);

/* The same for a report of time, which adds how wall time splits and how it was measured. */
void kp_view_begin_times(kp_text_view *view);

/* Prints the footnotes for the marks of kp_cell_marks, and the count of warnings. */
void kp_view_end(const kp_text_view *view);

/* The threshold as the user gave it, such as "0.1%". */
kp_figure kp_view_threshold(const kp_text_view *view);

#endif
