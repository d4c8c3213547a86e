/* A device timer: a plugin that reports what one vendor's GPUs ran, and when. It knows nothing of
 * Kokkos or of the recorder, and speaks to a sink. cupti/ fills it for CUDA; another vendor needs
 * such a plugin and a kp_gpu_vendor. */
#ifndef KP_GPU_TIMER_H
#define KP_GPU_TIMER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { KP_GPU_KERNEL, KP_GPU_COPY, KP_GPU_MEMSET } kp_gpu_kind;

/* A call that may put work on a device. */
typedef struct {
  uint32_t id;      /* ids rise, with gaps, and wrap */
  kp_gpu_kind kind; /* a graph counts as a kernel, and a memset as a copy */
  bool several;     /* many pieces of work may come of it, as of a graph */
  uint64_t blocks;  /* of one kernel that is sure to run; else 0 */
} kp_gpu_launch;

/* What a kernel takes of the device, at the size of its blocks. */
typedef struct {
  uint32_t registers;           /* of a thread */
  uint32_t static_shared_bytes; /* of a block */
  /* The rest are 0 if the timer could not learn them. */
  uint32_t local_bytes;     /* of a thread */
  uint32_t resident_blocks; /* that fit on one multiprocessor */
  uint32_t resident_warps;
  uint32_t warp_slots; /* of one multiprocessor */
  uint32_t multiprocessors;
} kp_gpu_needs;

typedef struct {
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t dynamic_shared_bytes;
  kp_gpu_needs needs;
} kp_gpu_shape;

static inline uint64_t kp_gpu_volume(const uint32_t extents[3]) {
  return (uint64_t)extents[0] * extents[1] * extents[2];
}

/* One piece of work that a device has done. */
typedef struct {
  kp_gpu_kind kind;
  uint32_t launch; /* the id that `launched` was given */
  uint32_t device;
  uint32_t stream;
  uint64_t start_ns; /* CLOCK_MONOTONIC; either is 0 if the device never gave it */
  uint64_t end_ns;
  uint64_t bytes;      /* of a copy */
  const char *name;    /* may be mangled; it need not outlive the call */
  kp_gpu_shape shape;  /* of a kernel */
  uint64_t graph_node; /* of a kernel in a graph; else 0 */
} kp_gpu_work;

/* Any thread may call any member, also after the timer has stopped. */
typedef struct {
  /* On the launching thread, before the work can complete. Returns false if its time is not
   * wanted, which happens only where `blocks` is given. */
  bool (*launched)(const kp_gpu_launch *launch);
  /* At any later time and in any order, or never. */
  void (*completed)(const kp_gpu_work *work);
  void (*dropped)(uint64_t records);
  void (*migrated)(uint64_t bytes);
  /* Device memory, as it happens. `block` is an address or a handle, and never 0. */
  void (*allocated)(uint64_t block, uint64_t bytes);
  void (*freed)(uint64_t block);
  /* On the thread that builds a graph: a kernel's node was made, a node was made as the copy of
   * another, or some node of a graph is to run that function. */
  void (*graph_node_added)(uint64_t node);
  void (*graph_node_copied)(uint64_t node, uint64_t original);
  void (*graph_function_added)(const char *function);
  /* The timer has broken down, and reports nothing more. */
  void (*failed)(const char *reason);
} kp_gpu_sink;

/* A plugin exports one, named kp_gpu_timer_2. Its members are called one at a time, except
 * `position`, which must be async-signal-safe. */
typedef struct {
  /* Whether another client already uses the vendor's interface in a way that `start` would not
   * notice, and would disturb. */
  bool (*is_taken)(void);
  /* On failure it leaves the process as it was, and writes why into `reason`. */
  bool (*start)(const kp_gpu_sink *sink, char *reason, size_t size);
  /* Delivers what is ready, without waiting for the device. Returns how far delivery has come: all
   * work launched before `position` returned P has been delivered once this is at least P.
   * With `force`, finished work no longer waits behind unfinished work, which is then lost. */
  uint64_t (*drain)(bool force);
  uint64_t (*position)(void);
  /* Delivers all that is left, finished or not, and leaves the vendor's interface ready for
   * another client. */
  void (*stop)(void);
  /* How many stream captures have begun since `start`, and had not ended when it last looked. Any
   * thread may ask at any time. */
  int (*open_captures)(void);
} kp_gpu_timer;

#define KP_GPU_TIMER_SYMBOL "kp_gpu_timer_2"

#endif
