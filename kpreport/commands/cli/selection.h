/* What a one-run command was asked for: the newest run among its PATHs, narrowed by --ranks,
 * --focus and --ignore. Functions here print their own errors. */
#ifndef KP_SELECTION_H
#define KP_SELECTION_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/load/input.h"

/* --focus, --ignore and --ranks. */
extern const kp_option kp_selection_options[];

/* The end of that list: --ranks alone. */
#define kp_rank_options (kp_selection_options + 2)

typedef struct {
  kp_run_list list;
  const kp_run *run;
  kp_rank_set ranks;
  kp_load_options options; /* what the three options ask for */
} kp_selection;

/* For commands that read the run more than once. Close it whatever this returns. */
bool kp_selection_open(kp_selection *selection, const kp_args *args);
void kp_selection_close(kp_selection *selection);

/* The selected run's profile, which the caller frees, or NULL. */
kp_profile *kp_selection_load(const kp_selection *selection);

/* Another step for kp_load_options.transform, which runs after the selection's own. */
typedef struct {
  kp_profile *(*transform)(kp_profile *profile, void *context);
  void *context;
  bool quiet;
} kp_load_step;
kp_profile *kp_selection_load_with(const kp_selection *selection, kp_load_step step);

/* Opens, loads and closes. The caller frees the profile; NULL means KP_EXIT_ERROR. */
kp_profile *kp_load_selected(const kp_args *args);

#endif
