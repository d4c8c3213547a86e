/* What the text commands share: their options, loading the run, and the cells and notes that mean
 * the same in all of them. */
#ifndef KP_VIEW_H
#define KP_VIEW_H

#include "analysis/outline.h"
#include "formats/base/units.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/render/text/grid.h"

extern const kp_option kp_limit_options[]; /* --threshold and --depth */
extern const kp_option kp_site_options[];  /* --sites */

typedef struct {
  const kp_args *args;
  kp_selection selection;
  const kp_profile *profile;
  kp_screen screen;
  kp_limits limits;
  kp_sites *sites;
  double wall_ns;
  uint32_t ranks;
  bool has_spread; /* several ranks, or an unknown number */
  bool filtered;   /* by --focus or --ignore */
  bool device_timed;
  bool show_sites;
  /* What has been printed and needs a note at the end. */
  bool saw_launch_only;
  double worst_tool_share;
  const char *worst_tool_label;
} kp_view;

/* What a command supplies. Only `show` is needed. */
typedef struct {
  /* False after printing an error. */
  bool (*show)(kp_view *view);
  /* A kp_load_options.transform whose context is the view's kp_limits. */
  kp_profile *(*prepare)(kp_profile *profile, void *limits);
  /* What the command needs and the profile does not have, or NULL. */
  const char *(*lacks)(const kp_profile *profile);
} kp_view_parts;

/* Loads the selection, prints the heading, calls `show`, and returns the exit status. */
int kp_view_run(const kp_args *args, kp_view_parts parts);

/* Complains and yields false. */
bool kp_view_out_of_memory(void);

/* The line that splits wall time, and the caveats about timing. False as above. */
bool kp_view_time_split(const kp_view *view);

/* "0.1%", as the user gave it. */
kp_figure kp_view_threshold(const kp_view *view);

/* The notes for the marks of kp_cell_marks, and the count of warnings. */
void kp_view_end(const kp_view *view);

#endif
