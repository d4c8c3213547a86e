/* Why stalled ranks do not get on. */
#ifndef KP_HANG_CAUSE_H
#define KP_HANG_CAUSE_H

#include "kpreport/query/hang/wait_graph.h"

typedef enum {
  KP_CAUSE_UNKNOWN,
  KP_CAUSE_OTHER_COLLECTIVE, /* the culprits called `instead` where the others called `skipped` */
  KP_CAUSE_NOT_ENTERED,      /* the culprits wait or have ended, and have not entered `skipped` */
  KP_CAUSE_UNSENT,           /* the culprit waits for `message`, which its peer does not send */
  KP_CAUSE_UNRECEIVED,       /* the culprit waits to send `message` to a peer that has ended */
  KP_CAUSE_CYCLE,
  KP_CAUSE_BUSY,    /* the culprits have stalled in a kernel, on the device or in host code */
  KP_CAUSE_RUNNING, /* the awaited ranks have not stalled */
} kp_cause_kind;

typedef struct {
  uint32_t *items; /* rising */
  size_t count;
} kp_rank_numbers;

/* It points into the graph and its states. What a kind does not name is NULL or empty. */
typedef struct {
  kp_cause_kind kind;
  kp_rank_numbers culprits;
  kp_rank_numbers others; /* that have called `skipped`, or else that wait for the culprits */
  const kp_begun_collective *skipped;
  const kp_begun_collective *instead;
  const kp_awaited *message;
  /* A message with another tag that was sent to the culprit and not received, and its sender. */
  const kp_message_counts *stray;
  uint32_t stray_sender;
  const kp_wait_edge **cycle; /* for any kind that was found in a cycle */
  size_t cycle_length;
  bool is_certain; /* the culprits are to blame, and not merely candidates */
} kp_hang_cause;

/* The caller frees the result with kp_hang_cause_free. */
kp_hang_cause kp_hang_cause_of(const kp_wait_graph *graph);
void kp_hang_cause_free(kp_hang_cause *cause);

#endif
