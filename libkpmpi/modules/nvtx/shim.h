/* What the NVTX plugin offers, under the symbol kpmpi_nvtx. */
#ifndef KP_NVTX_SHIM_H
#define KP_NVTX_SHIM_H

#include <stdint.h>

typedef struct {
  void (*push)(const char *label);
  void (*pop)(void);
  void (*mark)(const char *label);
  uint64_t (*start)(const char *label);
  void (*stop)(uint64_t range);
} kp_nvtx;

#endif
