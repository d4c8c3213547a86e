/* What the exports of a timeline show of one rank inside a window of time. */
#ifndef KP_TIMELINE_WINDOW_H
#define KP_TIMELINE_WINDOW_H

#include "formats/base/buffer.h"
#include "kpreport/load/playback.h"

/* Cuts a span, a mark or a device's work down to the window. False if it lies outside, or if
 * --focus or --ignore remove it. */
bool kp_clip_to_window(const kp_playback *playback, kp_window window, kp_timeline_event *event);

/* Turns allocations and frees into the bytes in use in each space. A space starts with what it held
 * when the window opened. Set the first three members, and leave the rest zero. */
typedef struct {
  kp_window window;
  /* `space` is a label of the playback's names. */
  void (*sink)(uint32_t space, uint64_t time, uint64_t bytes, void *context);
  void *context;
  kp_buffer spaces;
  bool opened;
} kp_memory_counters;

/* Adding takes an allocation or a free. Close them when the playback is at its end. */
void kp_memory_counters_add(kp_memory_counters *counters, const kp_timeline_event *event);
void kp_memory_counters_close(kp_memory_counters *counters, const kp_playback *playback);

#endif
