#include "kpreport/query/live/look.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "formats/base/hash.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/live_folder.h"

enum { KERNELS_OF_ALL_RANKS = 2000000, LEAST_KERNELS_OF_A_RANK = 20 };

uint64_t kp_kernel_key(const kp_profile *profile, uint32_t label_row) {
  const char *label = kp_row_label(profile, KP_TABLE_LABELS, label_row);
  uint32_t kind = kp_row_key(profile, KP_TABLE_LABELS, label_row).tag;
  return kp_hash_mix(kp_hash_bytes(label, strlen(label), 0), kind);
}

static int by_key(const void *left, const void *right) {
  return KP_LARGER_FIRST(((const kp_kernel_total *)right)->key,
                         ((const kp_kernel_total *)left)->key);
}

static int by_time(const void *left, const void *right) {
  return KP_LARGER_FIRST(((const kp_kernel_total *)left)->time_ns,
                         ((const kp_kernel_total *)right)->time_ns);
}

static void note_kernels(kp_rank_totals *totals, const kp_profile *rank) {
  uint32_t rows = kp_row_count(rank, KP_TABLE_LABELS);
  kp_kernel_total *kernels = kp_xcalloc(rows, sizeof *kernels);
  uint32_t count = 0;
  for (uint32_t row = 0; row < rows; row++) {
    uint32_t kind = kp_row_key(rank, KP_TABLE_LABELS, row).tag;
    if (kp_kind_is_work(kind)) {
      kp_stat time = kp_get_stat(rank, KP_LABEL_TIME, row);
      kp_stat gpu = kp_gpu_stat(rank, KP_LABEL_GPU, row);
      kernels[count++] = (kp_kernel_total){kp_kernel_key(rank, row),
                                           (uint64_t)kp_get_stat(rank, KP_LABEL_CALLS, row).sum,
                                           (uint64_t)kp_deciding(kind, &time, &gpu)->sum};
    }
  }
  uint32_t limit = MAX(KERNELS_OF_ALL_RANKS / rank->head.run_ranks, LEAST_KERNELS_OF_A_RANK);
  totals->lacks_kernels = count > limit;
  if (totals->lacks_kernels) {
    qsort(kernels, count, sizeof *kernels, by_time);
    count = limit;
  }
  qsort(kernels, count, sizeof *kernels, by_key);
  totals->kernels = kp_xrealloc(kernels, count + 1, sizeof *kernels);
  totals->kernel_count = count;
}

typedef struct {
  kp_look *look;
  const kp_load_options *narrowing;
} reading;

/* This runs on several threads, each of which fills in other ranks. */
static kp_profile *note_rank(kp_profile *rank, void *context) {
  const reading *run = context;
  if (run->narrowing->transform) {
    rank = run->narrowing->transform(rank, run->narrowing->context);
  }
  if (rank->head.ranks != 1 || rank->head.first_rank >= run->look->rank_count ||
      kp_row_count(rank, KP_TABLE_RANKS) != 1) {
    return rank;
  }
  kp_rank_totals *totals = &run->look->ranks[rank->head.first_rank];
  free(totals->kernels);
  *totals = (kp_rank_totals){
      .is_present = true,
      .has_finished = kp_get(rank, KP_RANK_STATE, 0) == KP_STATE_COMPLETE,
      .wall_ns = kp_get(rank, KP_RANK_WALL, 0),
      .mpi_ns = kp_get(rank, KP_RANK_MPI, 0),
      .kernel_ns = MAX(kp_get(rank, KP_RANK_KERNEL, 0), kp_get(rank, KP_RANK_GPU, 0))};
  note_kernels(totals, rank);
  return rank;
}

bool kp_look_take(kp_look *look, const char *path, kp_narrowing narrowing) {
  *look = (kp_look){0};
  if (kp_folder_is_blank(path)) {
    return true;
  }
  kp_selection selection;
  if (kp_selection_open(&selection, &path, 1, narrowing)) {
    look->rank_count = kp_run_size(selection.run);
    look->ranks = kp_xcalloc(look->rank_count, sizeof *look->ranks);
    kp_load_options options = {.ranks = selection.options.ranks,
                               .transform = note_rank,
                               .context = &(reading){look, &selection.options},
                               .quiet = true};
    kp_error error;
    look->profile = kp_run_load(selection.run, &options, &error);
    if (!look->profile) {
      kp_complain("%s", error.text);
    }
  }
  kp_selection_close(&selection);
  return look->profile != NULL;
}

void kp_look_free(kp_look *look) {
  for (uint32_t rank = 0; rank < look->rank_count; rank++) {
    free(look->ranks[rank].kernels);
  }
  free(look->ranks);
  kp_profile_free(look->profile);
  *look = (kp_look){0};
}

const kp_rank_totals *kp_look_rank(const kp_look *look, uint32_t rank) {
  static const kp_rank_totals absent;
  return rank < look->rank_count ? &look->ranks[rank] : &absent;
}

const kp_kernel_total *kp_rank_kernel(const kp_rank_totals *rank, uint64_t key) {
  static const kp_kernel_total never_run;
  const kp_kernel_total *found = NULL;
  if (rank->kernel_count > 0) {
    found = bsearch(&(kp_kernel_total){.key = key}, rank->kernels, rank->kernel_count,
                    sizeof *rank->kernels, by_key);
  }
  return found || rank->lacks_kernels ? found : &never_run;
}

/* The rank's own clock tells, so the clock of this host need not agree with it. */
bool kp_rank_has_saved(const kp_look *earlier, const kp_look *later, uint32_t rank) {
  return kp_look_rank(later, rank)->wall_ns > kp_look_rank(earlier, rank)->wall_ns;
}

uint32_t *kp_silent_ranks(const kp_look *earlier, const kp_look *later, size_t *count) {
  uint32_t *ranks = kp_xcalloc(later->rank_count, sizeof *ranks);
  *count = 0;
  for (uint32_t rank = 0; rank < later->rank_count; rank++) {
    const kp_rank_totals *totals = &later->ranks[rank];
    if (totals->is_present && !totals->has_finished && !kp_rank_has_saved(earlier, later, rank)) {
      ranks[(*count)++] = rank;
    }
  }
  return ranks;
}

bool kp_look_is_final(const kp_look *look) {
  if (!look->profile) {
    return false;
  }
  bool has_single_ranks = kp_look_rank(look, look->profile->head.first_rank)->is_present;
  return !has_single_ranks || kp_run_is_complete(look->profile);
}
