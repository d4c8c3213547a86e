/* Stands in for this folder where the OTF2 library was not found. No trace can be opened. */
#include "kpreport/render/otf2/trace.h"

#include <stdlib.h>

kp_otf2_trace *kp_otf2_open(const char *path, kp_window window, kp_pairing *pairing,
                            kp_error *error) {
  (void)path;
  (void)window;
  (void)pairing;
  kp_error_set(error, "this kpreport was built without OTF2: install version 3 of that library "
                      "(libotf2-trace-dev on Debian), and build kpmpi again");
  return NULL;
}

void kp_otf2_add_rank(kp_playback *playback, void *context) {
  (void)playback;
  (void)context;
  abort();
}

bool kp_otf2_close(kp_otf2_trace *trace, bool keep, kp_error *error) {
  (void)trace;
  (void)keep;
  (void)error;
  abort();
}
