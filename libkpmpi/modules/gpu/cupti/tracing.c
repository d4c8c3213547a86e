/* CUPTI traces the kernels of all threads or of none, and a launch's callback can still switch that
 * for the launch itself. So tracing stays on while any thread is inside a launch that needs it. */
#include <pthread.h>

#include "libkpmpi/modules/gpu/cupti/shim.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int launches_in_need;
static atomic_bool is_paused;
static bool is_settled;

void kp_cupti_hold_tracing(void) {
  CUptiResult result = CUPTI_SUCCESS;
  pthread_mutex_lock(&lock);
  launches_in_need++;
  if (is_paused && !is_settled) {
    result = kp_cupti_own.enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    is_paused = result != CUPTI_SUCCESS;
  }
  pthread_mutex_unlock(&lock);
  if (result != CUPTI_SUCCESS) {
    kp_cupti_sink->dropped(1);
  }
}

void kp_cupti_release_tracing(void) { launches_in_need--; }

void kp_cupti_pause_tracing(void) {
  if (atomic_load_explicit(&is_paused, memory_order_relaxed)) {
    return;
  }
  pthread_mutex_lock(&lock);
  if (!is_paused && !is_settled && launches_in_need == 0) {
    is_paused = kp_cupti_own.disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
  }
  pthread_mutex_unlock(&lock);
}

void kp_cupti_stop_switching(void) {
  pthread_mutex_lock(&lock);
  is_settled = true;
  pthread_mutex_unlock(&lock);
}
