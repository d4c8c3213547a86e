/* Launches a HIP kernel before, inside and after a capture, and prints how many fences the tool has
 * asked for by the end of each. The fence selects another device, as that of Kokkos may. */
#include "tests/support/check.h"
#include "tests/support/tool.h"

int hipStreamBeginCapture(void *stream, int mode);
int hipStreamEndCapture(void *stream, void **graph);
int hipDeviceSynchronize(void);
int hipGetDevice(int *device);
int hipSetDevice(int device);

enum { HIP_DEVICE = 3 << 24 };

static kp_kokkos_hooks tool;
static int fences;

static void fence(uint32_t device) {
  (void)device;
  CHECK(hipSetDevice(1) == 0 && hipDeviceSynchronize() == 0);
  fences++;
}

static void launch(const char *label) {
  uint64_t id = 0;
  tool.begin_parallel_for(label, HIP_DEVICE, &id);
  tool.end_parallel_for(id);
  int device = -1;
  CHECK(hipGetDevice(&device) == 0 && device == 0);
  printf("%d\n", fences);
}

int main(void) {
  CHECK(load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool));
  start_tool(&tool, fence);
  launch("before");
  CHECK(hipStreamBeginCapture(NULL, 0) == 0);
  launch("captured");
  CHECK(hipStreamEndCapture(NULL, NULL) == 0);
  launch("after");
  tool.finalize_library();
  return 0;
}
