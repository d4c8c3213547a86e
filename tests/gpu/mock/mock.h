/* Stand-ins for libcuda and libcupti, so that the CUPTI shim and all behind it run without a GPU.
 * They cover what the shim and cuda_script call. The tests that they pass run on a real device too,
 * which keeps them honest. */
#ifndef KP_MOCK_H
#define KP_MOCK_H

#include <cupti.h>

typedef struct {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  const char *name;
} mock_shape;

/* Work as the device will have done it. The host's clock decides when it is complete. */
typedef struct {
  CUpti_ActivityKind kind;
  uint32_t correlation;
  uint32_t device;
  uint32_t stream;
  uint64_t start;
  uint64_t end;
  uint64_t bytes;
  mock_shape shape;
  uint64_t graph_node;
} mock_work;

/* How the mock CUPTI listens to the mock driver. */
extern void (*mock_on_call)(CUpti_CallbackId id, const CUpti_CallbackData *call);
extern void (*mock_on_work)(const mock_work *work);
/* A node's handle is its id. */
extern void (*mock_on_node)(CUpti_CallbackId id, const CUpti_GraphData *node);

uint64_t mock_now(void);

#endif
