/* Each job merges a block of neighbouring ranks, then waits for its turn to add the block to the
 * total. So memory holds one block a core, and the order of merging is fixed. */
#include "kpreport/load/merge_ranks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "formats/model/merge.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/workers.h"

enum { MAX_BLOCK = 64, BLOCK_BYTES = 4 << 20, FEWEST_BLOCKS = 16 };

typedef struct {
  kp_loading *loading;
  const kp_source **sources;
  char **causes; /* for each source, why it could not be read, or NULL */
  size_t count;
  size_t block_size;
  kp_profile **sums; /* for each block; NULL if none of its ranks could be read */
} blocks;

static size_t block_end(const blocks *all, size_t block) {
  return MIN((block + 1) * all->block_size, all->count);
}

static void merge_block(void *context, size_t block) {
  blocks *all = context;
  kp_profile *spare = NULL; /* the rank that was merged last, whose memory the next one reuses */
  for (size_t i = block * all->block_size; i < block_end(all, block); i++) {
    kp_bytes bytes;
    kp_entry entry;
    kp_error cause;
    kp_profile *profile =
        kp_source_read(all->loading->run, all->sources[i], spare, &bytes, &entry, &cause);
    spare = NULL;
    kp_bytes_free(&bytes);
    if (!profile) {
      all->causes[i] = kp_xstrdup(cause.text);
    } else if (!all->sums[block]) {
      all->sums[block] = kp_loading_transform(all->loading, profile);
    } else {
      spare = kp_loading_transform(all->loading, profile);
      kp_check_memory(kp_profile_merge(all->sums[block], spare));
    }
  }
  kp_profile_free(spare);
}

static void add_block_to_total(void *context, size_t block) {
  blocks *all = context;
  for (size_t i = block * all->block_size; i < block_end(all, block); i++) {
    if (all->causes[i]) {
      kp_loading_note_problem(all->loading, all->sources[i]->file, all->causes[i]);
    } else {
      kp_rank_set_add(&all->loading->read, all->sources[i]->first_rank);
    }
    free(all->causes[i]);
  }
  if (all->sums[block]) {
    kp_loading_add(all->loading, all->sums[block]);
  }
}

void kp_merge_rank_files(kp_loading *loading) {
  const kp_run *run = loading->run;
  blocks all = {.loading = loading,
                .sources = kp_xcalloc(run->rank_count, sizeof(const kp_source *)),
                .causes = kp_xcalloc(run->rank_count, sizeof(char *)),
                .sums = kp_xcalloc(run->rank_count, sizeof(kp_profile *))};
  size_t bytes = 1;
  for (size_t i = 0; i < run->rank_count; i++) {
    const kp_source *source = run->sources[i];
    if (kp_loading_wants(loading, source)) {
      all.sources[all.count++] = source;
      bytes += source->end - source->begin;
    }
  }
  size_t files_per_block = MIN(all.count * BLOCK_BYTES / bytes, all.count / FEWEST_BLOCKS);
  all.block_size = MAX(1, MIN(files_per_block, MAX_BLOCK));
  kp_run_jobs(run->silent ? NULL : "merging ranks",
              (all.count + all.block_size - 1) / all.block_size, merge_block, add_block_to_total,
              &all);
  free(all.sources);
  free(all.causes);
  free(all.sums);
}
