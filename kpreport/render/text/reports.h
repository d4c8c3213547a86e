/* The text reports. Each prints its heading, its tables and its notes to the view's screen. */
#ifndef KP_TEXT_REPORTS_H
#define KP_TEXT_REPORTS_H

#include "kpreport/query/timeline/usage.h"
#include "kpreport/render/text/view.h"

/* The reports of the commands of these names. */
void kp_print_kernels(kp_text_view *view);
void kp_print_functions(kp_text_view *view);
void kp_print_imbalance(kp_text_view *view);
void kp_print_ranks(kp_text_view *view);
void kp_print_memory(kp_text_view *view);
void kp_print_info(kp_text_view *view);
void kp_print_advice(kp_text_view *view);

/* The report of top-down or bottom-up, for an outline of the view's profile. */
void kp_print_outline(kp_text_view *view, const kp_outline *outline);

/* The same for an outline of `tree`, which is one of those of query/views/shown_trees.h. */
void kp_print_shown_tree(kp_text_view *view, const kp_outline *outline, const kp_profile *tree,
                         bool by_calls);

/* The last part of kp_print_memory: the resident memory of hosts and processes. */
void kp_print_resident(const kp_text_view *view);

/* `memory --events` and `memory --over-time`, which are printed a rank at a time. */
typedef struct {
  kp_screen screen;
  kp_window window;
  size_t tables; /* printed so far */
} kp_memory_listing;

/* Each is a kp_playback_visit whose context is a kp_memory_listing. */
void kp_print_memory_events(kp_playback *playback, void *context);
void kp_print_memory_over_time(kp_playback *playback, void *context);

#endif
