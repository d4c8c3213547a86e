#include "formats/model/ceiling.h"

/* The numbers of CUdevice_attribute. */
enum {
  CLOCK_KHZ = 13,
  MULTIPROCESSORS = 16,
  MEMORY_CLOCK_KHZ = 36,
  BUS_BITS = 37,
  MAJOR = 75,
  MINOR = 76,
  SINGLES_PER_DOUBLE = 87,
  ATTRIBUTE_COUNT
};

/* The driver does not tell this. It is from the table of arithmetic throughput in CUDA's guide. */
static int single_units_per_multiprocessor(int major, int minor) {
  if (major < 5 || major > 12) {
    return 0;
  }
  return major == 7 || ((major == 6 || major == 8) && minor == 0) ? 64 : 128;
}

kp_ceiling kp_cuda_ceiling(int (*get_attribute)(int *value, int attribute, int device),
                           int device) {
  static const int wanted[] = {CLOCK_KHZ, MULTIPROCESSORS, MEMORY_CLOCK_KHZ,  BUS_BITS,
                               MAJOR,     MINOR,           SINGLES_PER_DOUBLE};
  int of[ATTRIBUTE_COUNT] = {0};
  for (unsigned i = 0; i < sizeof wanted / sizeof *wanted; i++) {
    if (get_attribute(&of[wanted[i]], wanted[i], device) != 0) {
      of[wanted[i]] = 0;
    }
  }
  /* Memory moves data twice a cycle, and a fused multiply-add is two operations. */
  kp_ceiling ceiling = {.bytes = 2e3 * of[MEMORY_CLOCK_KHZ] * of[BUS_BITS] / 8,
                        .single_flops = 2e3 * of[CLOCK_KHZ] * of[MULTIPROCESSORS] *
                                        single_units_per_multiprocessor(of[MAJOR], of[MINOR])};
  if (of[SINGLES_PER_DOUBLE] > 0) {
    ceiling.double_flops = ceiling.single_flops / of[SINGLES_PER_DOUBLE];
  }
  return ceiling;
}
