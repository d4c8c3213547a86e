/* The steps that the commands for one run share: parse the options, find and load the run, open the
 * output, and answer. Functions here print their own errors. */
#ifndef KP_REQUEST_H
#define KP_REQUEST_H

#include "kpreport/commands/cli/output.h"
#include "kpreport/load/playback.h"
#include "kpreport/load/selection.h"
#include "kpreport/render/text/view.h"

extern const kp_option kp_selection_options[];     /* --focus, --ignore and --ranks */
#define kp_rank_options (kp_selection_options + 2) /* --ranks alone */
extern const kp_option kp_limit_options[];         /* --threshold and --depth */
extern const kp_option kp_site_options[];          /* --sites */
extern const kp_option kp_window_options[];        /* --from and --to */

typedef struct {
  const kp_args *args;
  kp_view_options options;
  kp_window window;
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
  bool reads_ranks; /* no merged profile is to be loaded for it */
  bool cuts_labels; /* --depth applies to the table of labels */
} kp_handler;

/* Takes those steps, and returns the exit status. */
int kp_handle(const kp_args *args, kp_handler handler);

/* Only the step that finds the run: kp_selection_open with the command's paths and options. */
bool kp_select_run(kp_selection *selection, const kp_args *args);

/* Plays the selected ranks' timelines back. A run without any is an error. */
bool kp_request_play(const kp_request *request, kp_playback_visit *visit, void *context);

#endif
