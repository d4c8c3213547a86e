/* A libamdhip64 with one stream, which treats a capture as HIP does: waiting for the device fails
 * and ruins it, whatever the kind of stream. */
#include <stdbool.h>

enum { CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED = 901 };

static bool capturing;
static bool ruined;
static int current_device;

int hipGetDevice(int *device) {
  *device = current_device;
  return 0;
}

int hipSetDevice(int device) {
  current_device = device;
  return 0;
}

int hipStreamBeginCapture(void *stream, int mode) {
  (void)stream, (void)mode;
  capturing = true;
  return 0;
}

int hipStreamEndCapture(void *stream, void **graph) {
  (void)stream, (void)graph;
  capturing = false;
  return ruined ? CAPTURE_INVALIDATED : 0;
}

int hipDeviceSynchronize(void) {
  ruined |= capturing;
  return capturing ? CAPTURE_UNSUPPORTED : 0;
}
