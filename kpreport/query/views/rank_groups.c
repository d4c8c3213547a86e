#include "kpreport/query/views/rank_groups.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/core_set.h"
#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "kpreport/base/memory.h"

enum { LIST_WIDTH = 60, UUID_DIGITS = 8 };

static uint32_t host_of(const kp_profile *profile, uint32_t row) {
  return kp_row_key(profile, KP_TABLE_RANKS, row).label;
}

static int by_place(const void *left, const void *right, void *places) {
  const uint64_t *place = places;
  return KP_LARGER_FIRST(place[*(const uint32_t *)right], place[*(const uint32_t *)left]);
}

/* Brings each host's rows together, with hosts in the order in which they first appear. */
static void gather_hosts(const kp_profile *profile, uint32_t *rows, uint32_t count) {
  uint64_t *first_seen = kp_xcalloc(profile->strings.count, sizeof *first_seen);
  uint64_t *places = kp_xcalloc(count, sizeof *places);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t host = host_of(profile, rows[i]);
    if (first_seen[host] == 0) {
      first_seen[host] = i + 1;
    }
    places[rows[i]] = first_seen[host] << 32 | i;
  }
  qsort_r(rows, count, sizeof *rows, by_place, places);
  free(first_seen);
  free(places);
}

kp_rank_groups kp_group_ranks(const kp_profile *profile, bool by_host) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  uint32_t *rows = kp_allocated(kp_ranks_in_order(profile));
  kp_rank_groups groups = {.items = kp_xcalloc(count, sizeof *groups.items),
                           .all = {profile, rows, count, kp_mpi_timing_of(profile)}};
  if (by_host) {
    gather_hosts(profile, rows, count);
  }
  for (uint32_t i = 0; i < count; i++) {
    if (!by_host || i == 0 || host_of(profile, rows[i]) != host_of(profile, rows[i - 1])) {
      groups.items[groups.count++] = (kp_rank_group){profile, &rows[i], 0, groups.all.mpi};
    }
    groups.items[groups.count - 1].count++;
  }
  return groups;
}

void kp_rank_groups_free(kp_rank_groups *groups) {
  free(groups->items);
  free((void *)groups->all.rows);
}

/* No process has a size or a limit of 0, so that is a figure that was lost or never read. */
static double figure_of(const kp_rank_group *group, kp_metric metric, uint32_t index) {
  double value = kp_get_figure(group->profile, metric, group->rows[index]);
  return value == 0 && (metric == KP_RANK_RSS_PEAK || metric == KP_RANK_MEMORY_LIMIT) ? NAN : value;
}

double kp_group_sum(const kp_rank_group *group, kp_metric metric) {
  double sum = 0;
  for (uint32_t i = 0; i < group->count; i++) {
    sum += figure_of(group, metric, i);
  }
  return sum;
}

double kp_group_max(const kp_rank_group *group, kp_metric metric) {
  double max = NAN;
  for (uint32_t i = 0; i < group->count; i++) {
    max = fmax(max, figure_of(group, metric, i));
  }
  return max;
}

kp_shares kp_group_shares(const kp_rank_group *group) {
  kp_shares shares = {0};
  for (uint32_t i = 0; i < group->count; i++) {
    kp_shares_add(&shares, group->profile, group->rows[i], group->mpi);
  }
  return shares;
}

kp_line kp_group_rank_list(const kp_rank_group *group) {
  uint32_t *ranks = kp_xcalloc(group->count, sizeof *ranks);
  for (uint32_t i = 0; i < group->count; i++) {
    ranks[i] = kp_row_key(group->profile, KP_TABLE_RANKS, group->rows[i]).tag;
  }
  kp_line line = kp_rank_list(ranks, group->count, LIST_WIDTH);
  free(ranks);
  return line;
}

kp_line kp_group_cores(const kp_rank_group *group) {
  kp_core_set used = {0};
  for (uint32_t i = 0; i < group->count; i++) {
    kp_core_set_add(&used, kp_get_text(group->profile, KP_RANK_CORES, group->rows[i]));
  }
  uint32_t cores[KP_MAX_CORES];
  for (uint32_t core = 0, found = 0; found < used.count; core++) {
    if (used.bits[core / 64] >> core % 64 & 1) {
      cores[found++] = core;
    }
  }
  return kp_rank_list(cores, used.count, LIST_WIDTH);
}

kp_line kp_group_devices(const kp_rank_group *group) {
  kp_line line;
  line.text[0] = '\0';
  for (uint32_t i = 0; i < group->count; i++) {
    const char *name = kp_get_text(group->profile, KP_RANK_GPU_NAME, group->rows[i]);
    if (!strstr(line.text, name)) {
      kp_line_add(&line, "%s%s", line.text[0] ? " " : "", name);
    }
    for (const char *id = kp_get_text(group->profile, KP_RANK_GPU_ID, group->rows[i]); *id;) {
      if (strncmp(id, "GPU-", 4) == 0) {
        id += 4;
      }
      size_t length = strcspn(id, ",");
      char start[UUID_DIGITS + 1] = "";
      memcpy(start, id, length < UUID_DIGITS ? length : UUID_DIGITS);
      if (!strstr(line.text, start)) {
        kp_line_add(&line, "%s%s", line.text[0] ? " " : "", start);
      }
      id += length + (id[length] != '\0');
    }
  }
  return line;
}

kp_stat kp_work_of_ranks(const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  bool mpi_timed = kp_mpi_timing_of(profile) == KP_MPI_TIMED;
  if (count != profile->head.ranks || profile->unknown[KP_RANK_WALL] ||
      profile->unknown[mpi_timed ? KP_RANK_MPI : KP_RANK_KERNEL]) {
    return (kp_stat){.unknown = KP_UNKNOWN_ALL};
  }
  kp_stat all = KP_EMPTY_STAT;
  for (uint32_t row = 0; row < count; row++) {
    uint64_t wall = kp_get(profile, KP_RANK_WALL, row);
    uint64_t mpi = kp_get(profile, KP_RANK_MPI, row);
    uint64_t outside_mpi = wall > mpi ? wall - mpi : 0;
    uint64_t in_kernels = kp_combine(KP_RULE_MAX, kp_get(profile, KP_RANK_KERNEL, row),
                                     kp_get(profile, KP_RANK_GPU, row));
    kp_stat one = kp_stat_of(mpi_timed ? outside_mpi : in_kernels,
                             kp_row_key(profile, KP_TABLE_RANKS, row).tag);
    kp_stat_merge(&all, &one);
  }
  return all;
}
