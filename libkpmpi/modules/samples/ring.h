/* The kernel's ring of one thread's samples. It holds no descriptor: the mapping alone keeps the
 * event alive, and a forked child does not inherit it. For one thread at a time. */
#ifndef KP_SAMPLE_RING_H
#define KP_SAMPLE_RING_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "libkpmpi/modules/sites/unwinder.h"

typedef struct {
  struct perf_event_mmap_page *control; /* NULL if it is not open */
  const char *data;
  size_t size;
  size_t pinned;    /* the part of it that counts against the process's RLIMIT_MEMLOCK */
  bool sees_system; /* it also samples while the thread runs in the operating system */
} kp_ring;

typedef enum {
  KP_RECORD_OTHER,
  KP_RECORD_SAMPLE,
  KP_RECORD_PREEMPTED, /* these three come only from the main thread */
  KP_RECORD_BLOCKED,
  KP_RECORD_RESUMED,
  KP_RECORD_ENDED, /* the thread has */
  KP_RECORD_LOST,
  KP_RECORD_NEW_CODE,
} kp_record_type;

typedef struct {
  kp_record_type type;
  uint64_t ns; /* on CLOCK_MONOTONIC */
  /* Of a sample. Its copy of the stack begins at registers.stack. */
  bool in_system;
  kp_registers registers;
  uint64_t copy_position;
  uint64_t copy_size;
  /* The addresses of new code, or in `length` the number of records that were lost. */
  uint64_t start;
  uint64_t length;
} kp_record;

/* Starts to sample a thread of this process, once in `period_ns` of its CPU time. It can take tens
 * of milliseconds. False if that is forbidden, if a seccomp filter might kill for it and the user
 * has not asked for samples, or if no more memory may be locked. All rings
 * together take at most an eighth of RLIMIT_MEMLOCK. Only one thread may open and close rings. */
bool kp_ring_open(kp_ring *ring, pid_t thread, uint64_t period_ns, bool is_main_thread);
void kp_ring_close(kp_ring *ring);

/* The records that have not been released lie between these two positions. */
uint64_t kp_ring_begin(const kp_ring *ring);
uint64_t kp_ring_end(const kp_ring *ring);

/* Reads the record at the position, and moves that past it. */
kp_record kp_ring_read(const kp_ring *ring, uint64_t *position);

/* The word at a position, which is a multiple of 8. */
uint64_t kp_ring_word(const kp_ring *ring, uint64_t position);

/* Gives all before the position back to the kernel. */
void kp_ring_release(kp_ring *ring, uint64_t position);

#endif
