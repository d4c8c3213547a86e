/* Each job merges a block of neighbouring ranks, then waits for its turn to add the block to the
 * total. So memory holds one block a core, and the order of merging is fixed. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/merge.h"
#include "kpreport/base/workers.h"
#include "kpreport/load/loading.h"

enum { MAX_BLOCK = 64, BLOCK_BYTES = 4 << 20, FEWEST_BLOCKS = 16 };

typedef struct {
  kp_loading *loading;
  const kp_source **sources;
  size_t count;
  size_t block_size;
  size_t turn;
  bool failed;
  pthread_mutex_t lock;
  pthread_cond_t turn_taken;
} blocks;

bool kp_absorb(kp_profile **total, kp_profile *profile) {
  if (!*total || !profile) {
    *total = *total ? *total : profile;
    return true;
  }
  bool ok = kp_profile_merge(*total, profile);
  kp_profile_free(profile);
  return ok;
}

typedef struct {
  kp_profile *sum;
  kp_profile *spare; /* the rank that was added last */
} block;

/* Sets *cause if the file is at fault. False when out of memory. */
static bool add_rank(const kp_loading *loading, const kp_source *source, block *own, char **cause) {
  kp_bytes bytes;
  kp_entry entry;
  kp_error error;
  kp_profile *profile = kp_source_read(loading->run, source, own->spare, &bytes, &entry, &error);
  own->spare = NULL;
  kp_bytes_free(&bytes);
  if (!profile) {
    return (*cause = strdup(error.text)) != NULL;
  }
  profile = kp_loading_transform(loading, profile, &error);
  if (!profile || !own->sum) {
    own->sum = own->sum ? own->sum : profile;
    return profile != NULL;
  }
  own->spare = profile;
  return kp_profile_merge(own->sum, profile);
}

static void merge_block(void *context, size_t index) {
  blocks *all = context;
  const kp_source **sources = all->sources + index * all->block_size;
  size_t left = all->count - index * all->block_size;
  size_t count = left < all->block_size ? left : all->block_size;
  char *causes[MAX_BLOCK] = {0};
  block own = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    ok = add_rank(all->loading, sources[i], &own, &causes[i]);
  }
  kp_profile_free(own.spare);
  pthread_mutex_lock(&all->lock);
  while (all->turn != index) {
    pthread_cond_wait(&all->turn_taken, &all->lock);
  }
  for (size_t i = 0; i < count; i++) {
    if (causes[i]) {
      kp_loading_note(all->loading, sources[i]->file, causes[i]);
    } else {
      kp_rank_set_add(&all->loading->read, sources[i]->first_rank);
    }
    free(causes[i]);
  }
  all->failed |= !ok;
  if (all->failed) {
    kp_profile_free(own.sum);
  } else {
    all->failed = !kp_absorb(&all->loading->total, own.sum);
  }
  all->turn++;
  pthread_cond_broadcast(&all->turn_taken);
  pthread_mutex_unlock(&all->lock);
}

bool kp_merge_rank_files(kp_loading *loading) {
  const kp_run *run = loading->run;
  blocks all = {.loading = loading,
                .sources = calloc(run->rank_count + 1, sizeof(const kp_source *)),
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .turn_taken = PTHREAD_COND_INITIALIZER};
  size_t bytes = 1;
  for (size_t i = 0; all.sources && i < run->rank_count; i++) {
    const kp_source *source = run->sources[i];
    if (kp_loading_wants(loading, source)) {
      all.sources[all.count++] = source;
      bytes += source->end - source->begin;
    }
  }
  size_t size = all.count * BLOCK_BYTES / bytes;
  size = size < all.count / FEWEST_BLOCKS ? size : all.count / FEWEST_BLOCKS;
  all.block_size = size < 1 ? 1 : size > MAX_BLOCK ? MAX_BLOCK : size;
  kp_run_jobs(run->silent ? NULL : "merging ranks",
              (all.count + all.block_size - 1) / all.block_size, merge_block, &all);
  bool ok = all.sources && !all.failed;
  free(all.sources);
  return ok || KP_FAIL(loading->error, "%s: out of memory", run->name);
}
