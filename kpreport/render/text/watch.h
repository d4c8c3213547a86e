/* One screen of `kpreport watch`. */
#ifndef KP_TEXT_WATCH_H
#define KP_TEXT_WATCH_H

#include "kpreport/query/live/activity.h"
#include "kpreport/render/text/view.h"

/* All of it stays the caller's. */
typedef struct {
  kp_activity activity;
  bool is_over;
  const char *obstacle; /* why the job could not be asked for a snapshot; NULL if it was */
  double waited_ns;     /* for its answer */
  uint32_t *silent;     /* the ranks that gave none, in rising order */
  size_t silent_count;
} kp_watch_status;

void kp_print_watch(kp_text_view *view, const kp_watch_status *status);

#endif
