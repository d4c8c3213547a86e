#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "libkpmpi/modules/gpu/cupti/shim.h"

/* CUPTI fills one buffer for each launching thread. When all are lent it drops records, and counts
 * them. */
enum { BUFFER_BYTES = 512 << 10, MAX_BUFFERS = 256 };

typedef struct {
  uint8_t *bytes; /* from calloc: a later CUPTI client would inherit the buffer, and free it */
  uint64_t loan;  /* 0 while it is here, and then all zeros */
} pooled_buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pooled_buffer pool[MAX_BUFFERS];
static _Atomic uint64_t loans;
static _Atomic uint64_t returns;

void CUPTIAPI kp_cupti_lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = NULL;
  *size = 0;
  *max_records = 0;
  pthread_mutex_lock(&lock);
  pooled_buffer *spare = pool;
  while (spare < pool + MAX_BUFFERS && spare->loan) {
    spare++;
  }
  if (spare < pool + MAX_BUFFERS) {
    spare->bytes = spare->bytes ? spare->bytes : calloc(1, BUFFER_BYTES);
    if (spare->bytes) {
      spare->loan = ++loans;
      *buffer = spare->bytes;
      *size = BUFFER_BYTES;
    }
  }
  pthread_mutex_unlock(&lock);
}

void CUPTIAPI kp_cupti_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                   size_t used) {
  (void)context;
  (void)stream;
  if (!buffer) {
    return;
  }
  kp_cupti_read_records(buffer, used);
  /* Here, so that CUPTI need not do it on the launching thread. */
  memset(buffer, 0, used < size ? used : size);
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MAX_BUFFERS; i++) {
    if (pool[i].bytes == buffer) {
      pool[i].loan = 0;
      returns++;
    }
  }
  pthread_mutex_unlock(&lock);
}

uint64_t kp_cupti_lent(void) { return loans; }

uint64_t kp_cupti_returned(void) {
  pthread_mutex_lock(&lock);
  uint64_t returned = loans;
  for (int i = 0; i < MAX_BUFFERS; i++) {
    if (pool[i].loan && pool[i].loan <= returned) {
      returned = pool[i].loan - 1;
    }
  }
  pthread_mutex_unlock(&lock);
  return returned;
}

int kp_cupti_buffers_out(void) { return (int)(loans - returns); }
