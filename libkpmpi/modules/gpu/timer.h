/* A device timer: a plugin that reports what one vendor's GPUs ran, and when. It knows nothing of
 * Kokkos or of the recorder, and speaks to a sink. cupti/ fills it for CUDA; another vendor needs
 * such a plugin and a kp_gpu_vendor. */
#ifndef KP_GPU_TIMER_H
#define KP_GPU_TIMER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { KP_GPU_KERNEL, KP_GPU_COPY, KP_GPU_MEMSET } kp_gpu_kind;

/* One piece of work that a device has done. */
typedef struct {
  kp_gpu_kind kind;
  uint32_t launch; /* the id that `launched` was given */
  uint32_t device;
  uint32_t stream;
  uint64_t start_ns; /* CLOCK_MONOTONIC; either is 0 if the device never gave it */
  uint64_t end_ns;
  uint64_t bytes;   /* of a copy */
  const char *name; /* may be mangled; it need not outlive the call */
} kp_gpu_work;

/* Any thread may call any member, also after the timer has stopped. */
typedef struct {
  /* On the launching thread, before the work can complete. Ids rise, with gaps, and wrap.
   * `several` says that many pieces of work may come of it, as of a graph. */
  void (*launched)(uint32_t launch, bool several);
  /* At any later time and in any order, or never. */
  void (*completed)(const kp_gpu_work *work);
  void (*dropped)(uint64_t records);
  void (*migrated)(uint64_t bytes);
  /* Device memory, as it happens. `block` is an address or a handle, and never 0. */
  void (*allocated)(uint64_t block, uint64_t bytes);
  void (*freed)(uint64_t block);
  /* The timer has broken down, and reports nothing more. */
  void (*failed)(const char *reason);
} kp_gpu_sink;

/* A plugin exports one, named kp_gpu_timer_1. Its members are called one at a time, except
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
} kp_gpu_timer;

#define KP_GPU_TIMER_SYMBOL "kp_gpu_timer_1"

#endif
