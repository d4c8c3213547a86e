/* The tables `samples` and `compiled_functions`, as the sampler fills them. Their size is bounded.
 * One thread at a time may write, while a snapshot reads. */
#ifndef KP_SAMPLE_ROWS_H
#define KP_SAMPLE_ROWS_H

#include "libkpmpi/modules/sites/unwinder.h"
#include "libkpmpi/record/node.h"

/* The first five add up to the row's time. */
typedef enum {
  KP_PART_USER,
  KP_PART_SYSTEM,
  KP_PART_CORE_WAIT,
  KP_PART_WAKE_UP, /* waiting for a core after a block, which reports do not tell apart */
  KP_PART_BLOCKED,
  KP_PART_WORKERS,
  KP_PART_READ_BYTES,
  KP_PART_WRITTEN_BYTES,
  KP_PART_COUNT
} kp_sample_part;

typedef struct kp_sample_row {
  const kp_node *node;
  uint32_t stack; /* id of a label */
  _Atomic uint64_t parts[KP_PART_COUNT];
  /* Its claim on the blocks that wait in `stackless`. That row holds the sum of all claims. */
  _Atomic uint64_t claim;
  const struct kp_sample_row *_Atomic stackless;
  /* In a larger job, the rows of compiled_functions that its time counts for. */
  struct kp_compiled_function **functions;
  uint32_t function_count;
} kp_sample_row;

/* In the module's `start`. */
void kp_sample_rows_declare(void);

/* The row of a node and a stack, which it simplifies. `stack` is NULL if unknown. Once room is
 * short, a rare stack gets the row of its innermost frames, or none. The result lasts as long as
 * the process, and is NULL if there is no room at all. */
kp_sample_row *kp_sample_row_of(const kp_node *node, kp_unwound *stack);

/* The row for the node's time in the operating system, where that may not be sampled. */
kp_sample_row *kp_sample_row_of_system(const kp_node *node);

/* Adds to a part of the row, which may be NULL. */
void kp_sample_row_add(kp_sample_row *row, kp_sample_part part, uint64_t amount);

/* Says that the row's stack stands for about `ns` of the blocks in its node whose stacks were not
 * seen. Their time, which is measured, is shared out in proportion to these claims. */
void kp_sample_row_claim_blocks(kp_sample_row *row, uint64_t ns);

/* Moves a part from the row of `node` that has no stack, where it has waited for one, to `row`. */
void kp_sample_row_adopt(kp_sample_row *row, const kp_node *node, kp_sample_part part);

#endif
