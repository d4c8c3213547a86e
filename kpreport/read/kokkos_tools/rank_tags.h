/* Sorts a job's output by rank, where the launcher has tagged it: "0: " by srun -l and Flux, "[0] "
 * by MPICH's mpiexec -l, and "[1,0]<stdout>:" by Open MPI's --tag-output. The last two pass on
 * pieces of lines as they come, each with its tag. */
#ifndef KP_RANK_TAGS_H
#define KP_RANK_TAGS_H

#include "formats/base/buffer.h"
#include "kpreport/base/json_span.h"

typedef struct {
  kp_buffer *texts; /* by rank: what it wrote, without the tags */
  uint32_t count;   /* the highest rank that has a tag, plus one; 0 if the log has no tags */
} kp_rank_outputs;

/* `anchor` is the start of a line that a rank wrote; what precedes it in the log shows the kind of
 * tag. The caller frees the result with kp_rank_outputs_free. */
kp_rank_outputs kp_sort_by_rank(kp_span log, const char *anchor);
void kp_rank_outputs_free(kp_rank_outputs *outputs);

#endif
