/* bad-binding: ranks that share cores or a GPU while others on their host are idle. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/status.h"

enum { MAX_CORES = 8192, RANKS_NAMED = 256 };

typedef struct {
  const char *host;
  const char *resource; /* its cores, or its GPUs */
  uint32_t rank;
  uint32_t row;
} seat;

/* Ranks of one host that have the same resource, and less of it than one each. */
typedef struct {
  const seat *seats;
  uint32_t ranks;
  uint32_t idle;
  double cost;
} crowd;

typedef struct {
  uint64_t bits[MAX_CORES / 64];
  uint32_t count;
} core_set;

/* Adds "0-3,8". */
static void add_cores(core_set *set, const char *list) {
  for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
    unsigned long core = strtoul(list, &end, 10);
    unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : core;
    for (; core <= last && core < MAX_CORES; core++) {
      set->count += !(set->bits[core / 64] >> core % 64 & 1);
      set->bits[core / 64] |= (uint64_t)1 << core % 64;
    }
  }
}

/* How many cores or GPUs the seats have between them. Texts are interned, and sorted. */
static uint32_t count_units(const seat *seats, uint32_t count, bool gpus) {
  core_set cores = {0};
  uint32_t devices = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (i > 0 && seats[i].resource == seats[i - 1].resource) {
      continue;
    }
    if (gpus) {
      for (const char *id = seats[i].resource; id; id = strchr(id + 1, ',')) {
        devices++;
      }
    } else {
      add_cores(&cores, seats[i].resource);
    }
  }
  return gpus ? devices : cores.count;
}

static int by_host_and_resource(const void *left, const void *right) {
  const seat *a = left;
  const seat *b = right;
  int order = a->host != b->host           ? strcmp(a->host, b->host)
              : a->resource != b->resource ? strcmp(a->resource, b->resource)
                                           : 0;
  return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static crowd worst_on_host(kp_adviser *adviser, const seat *seats, uint32_t count, bool gpus) {
  const kp_profile *profile = adviser->profile;
  uint64_t present = kp_get(profile, gpus ? KP_RANK_HOST_GPUS : KP_RANK_HOST_CORES, seats->row);
  uint32_t used = count_units(seats, count, gpus);
  uint32_t idle = present > used ? (uint32_t)(present - used) : 0;
  crowd worst = {0};
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    double busy = 0;
    for (; end < count && seats[end].resource == seats[first].resource; end++) {
      busy = fmax(busy, (double)kp_get(profile, gpus ? KP_RANK_GPU : KP_RANK_WALL, seats[end].row));
    }
    uint32_t ranks = end - first;
    uint32_t units = ranks > 1 ? count_units(seats + first, 1, gpus) : 0;
    if (units == 0 || units >= ranks) {
      continue;
    }
    adviser->crowded |= !gpus && idle == 0;
    double cost = fmin(busy, adviser->wall) * (1 - units / fmin(ranks, (double)units + idle));
    if (cost > worst.cost) {
      worst = (crowd){seats + first, ranks, idle, cost};
    }
  }
  return worst;
}

static void report_crowd(kp_adviser *adviser, const crowd *worst, uint32_t hosts, bool gpus) {
  uint32_t numbers[RANKS_NAMED];
  uint32_t count = 0;
  for (; count < worst->ranks && count < RANKS_NAMED; count++) {
    numbers[count] = worst->seats[count].rank;
  }
  kp_line ranks = {""};
  kp_line_add(&ranks, "ranks %s%s", kp_rank_list(numbers, count, 40).text,
              count < worst->ranks ? " and more" : "");
  char elsewhere[64] = "";
  if (hosts > 1) {
    snprintf(elsewhere, sizeof elsewhere, "; %u hosts are like this", hosts);
  }
  kp_claim claim = {
      .code = "bad-binding",
      .cost = worst->cost,
      .subject = ranks.text,
      .remedy = gpus ? "Give each rank its own GPU, as with --kokkos-map-device-id-by=mpi_rank."
                     : "Give each rank its own cores, as with mpirun --bind-to core or srun "
                       "--cpu-bind=cores.",
  };
  const char *resource = worst->seats->resource;
  const char *shared = gpus                      ? "share the GPU"
                       : strpbrk(resource, ",-") ? "are pinned to the same cores,"
                                                 : "are pinned to the same core,";
  kp_add_finding(adviser, claim, "On host %s, %s %s %s, while %u other %s idle%s.",
                 kp_mention(worst->seats->host).text, ranks.text, shared, kp_mention(resource).text,
                 worst->idle, worst->idle > 1 ? "ones are" : "is", elsewhere);
  adviser->misbound |= !gpus;
}

static void check_resource(kp_adviser *adviser, seat *seats, bool gpus) {
  const kp_profile *profile = adviser->profile;
  uint32_t count = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_RANKS, row);
    const char *resource = kp_get_text(profile, gpus ? KP_RANK_GPU_ID : KP_RANK_CORES, row);
    if (resource[0]) {
      seats[count++] = (seat){kp_text(profile, key.label), resource, key.tag, row};
    }
  }
  qsort(seats, count, sizeof *seats, by_host_and_resource);
  crowd worst = {0};
  uint32_t hosts = 0;
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    while (end < count && seats[end].host == seats[first].host) {
      end++;
    }
    crowd found = worst_on_host(adviser, seats + first, end - first, gpus);
    if (found.seats && kp_matters(adviser, found.cost, 0.05)) {
      hosts++;
      worst = found.cost > worst.cost ? found : worst;
    }
  }
  /* A rank whose file is missing may have used what looks idle. */
  if (worst.seats && profile->head.ranks == profile->head.run_ranks) {
    report_crowd(adviser, &worst, hosts, gpus);
  }
}

void kp_advise_binding(kp_adviser *adviser) {
  seat *seats = malloc((kp_row_count(adviser->profile, KP_TABLE_RANKS) + 1) * sizeof *seats);
  adviser->failed |= !seats;
  if (seats) {
    check_resource(adviser, seats, false);
    check_resource(adviser, seats, true);
  }
  free(seats);
}
