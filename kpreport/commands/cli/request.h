/* The steps that the commands for one run share: parse the options, find and load the run, open the
 * output, and answer. Functions here print their own errors. */
#ifndef KP_REQUEST_H
#define KP_REQUEST_H

#include "kpreport/commands/cli/output.h"
#include "kpreport/load/playback.h"
#include "kpreport/load/selection.h"
#include "kpreport/render/text/view.h"

/* The window's options, and --focus, --ignore and --ranks. */
extern const kp_option kp_selection_options[];
extern const kp_option kp_rank_options[];   /* --ranks alone */
extern const kp_option kp_window_options[]; /* --from, --to, --steady and --step */
extern const kp_option kp_limit_options[];  /* --threshold and --depth */
extern const kp_option kp_site_options[];   /* --sites */

typedef struct {
  const kp_args *args;
  kp_view_options options;
  kp_window window; /* for a handler that plays timelines */
  kp_selection selection;
  kp_profile *profile; /* NULL for a handler that reads the ranks itself */
  FILE *out;
  kp_text_view view; /* for a text report of all the above */
} kp_request;

/* What a command does with a request. It sets one of the first three. */
typedef struct {
  void (*print)(kp_text_view *view);
  void (*write)(FILE *out, const kp_profile *profile);
  bool (*answer)(kp_request *request); /* false after printing an error */
  /* What the command needs and the profile does not have, or NULL. */
  const char *(*lacks)(const kp_profile *profile);
  /* No merged profile is to be loaded for it. It plays timelines, within the request's `window`,
   * unless it `reads_profiles` of ranks, which are then cut down to the window's bins. */
  bool reads_ranks;
  bool reads_profiles;
  bool own_output;  /* it opens what -o names itself, so the request has no `out` or screen */
  bool cuts_labels; /* --depth applies to the table of labels */
} kp_handler;

/* Takes those steps, and returns the exit status. */
int kp_handle(const kp_args *args, kp_handler handler);

/* Only the step that finds the run: kp_selection_open with the command's paths and options. */
bool kp_select_run(kp_selection *selection, const kp_args *args);

/* kp_selection_each_run with the command's paths and options. */
bool kp_each_selected_run(const kp_args *args, kp_run_visit *visit, void *context);

/* Reads the options of kp_window_options. */
bool kp_read_period(const kp_args *args, kp_period *period);

/* Plays the selected ranks' timelines back. A run without any is an error. */
bool kp_request_play(const kp_request *request, kp_playback_visit *visit, void *context);

#endif
