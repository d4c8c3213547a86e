#include "kpreport/query/views/hosts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "formats/model/label.h"

enum { LIST_WIDTH = 60, MOST_LISTED = 4096, UUID_DIGITS = 8 };

static uint32_t host_of(const kp_profile *profile, uint32_t row) {
  return kp_row_key(profile, KP_TABLE_RANKS, row).label;
}

/* A stable counting sort, with hosts in the order in which they first appear. */
static uint32_t *gather_hosts(const kp_profile *profile, const uint32_t *rows) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  struct {
    uint32_t size;
    uint32_t next;
  } *hosts = calloc(profile->strings.count, sizeof *hosts);
  uint32_t *gathered = hosts ? calloc((size_t)count + 1, sizeof *gathered) : NULL;
  for (uint32_t i = 0; gathered && i < count; i++) {
    hosts[host_of(profile, i)].size++;
  }
  for (uint32_t i = 0, end = 0; gathered && i < count; i++) {
    uint32_t host = host_of(profile, rows[i]);
    if (hosts[host].size > 0) {
      hosts[host].next = end;
      end += hosts[host].size;
      hosts[host].size = 0;
    }
    gathered[hosts[host].next++] = rows[i];
  }
  free(hosts);
  return gathered;
}

bool kp_rank_walk_start(kp_rank_walk *walk, const kp_profile *profile, bool by_host) {
  *walk =
      (kp_rank_walk){profile, kp_ranks_in_order(profile), 0, kp_mpi_timing_of(profile), by_host};
  if (walk->rows && by_host) {
    uint32_t *gathered = gather_hosts(profile, walk->rows);
    free(walk->rows);
    walk->rows = gathered;
  }
  return walk->rows != NULL;
}

/* No process has a size or a limit of 0, so that is a figure that was lost or never read. */
static double positive(const kp_profile *profile, kp_metric metric, uint32_t row) {
  double value = kp_rank_figure(profile, metric, row);
  return value > 0 ? value : NAN;
}

static void add_rank(kp_rank_group *group, const kp_rank_walk *walk, uint32_t row) {
  const kp_profile *profile = walk->profile;
  kp_shares_add(&group->shares, profile, row, walk->mpi);
  group->rss_peak += positive(profile, KP_RANK_RSS_PEAK, row);
  group->views_peak += kp_rank_figure(profile, KP_RANK_VIEWS_PEAK, row);
  group->host_views_peak += kp_rank_figure(profile, KP_RANK_HOST_VIEWS_PEAK, row);
  group->tool_bytes += kp_rank_figure(profile, KP_RANK_TOOL_BYTES, row);
  group->memory_limit = fmax(group->memory_limit, positive(profile, KP_RANK_MEMORY_LIMIT, row));
  group->gpu_busy_ns += kp_rank_figure(profile, KP_RANK_GPU_BUSY, row);
  group->gpu_copy_bytes += kp_rank_figure(profile, KP_RANK_GPU_COPY_BYTES, row);
  group->gpu_copy_ns += kp_rank_figure(profile, KP_RANK_GPU_COPY_TIME, row);
  group->gpu_memory_peak += kp_rank_figure(profile, KP_RANK_GPU_MEMORY_PEAK, row);
  group->gpu_migrated_bytes += kp_rank_figure(profile, KP_RANK_GPU_MIGRATED_BYTES, row);
  group->count++;
}

bool kp_rank_walk_next(kp_rank_walk *walk, kp_rank_group *group) {
  const kp_profile *profile = walk->profile;
  uint32_t count = walk->rows ? kp_row_count(profile, KP_TABLE_RANKS) : 0;
  if (walk->next >= count) {
    return false;
  }
  const uint32_t *first = &walk->rows[walk->next];
  uint32_t host = host_of(profile, *first);
  *group = (kp_rank_group){.host = kp_text(profile, host), .rows = first, .memory_limit = NAN};
  do {
    add_rank(group, walk, walk->rows[walk->next++]);
  } while (walk->by_host && walk->next < count && host_of(profile, walk->rows[walk->next]) == host);
  double rest = group->rss_peak - group->host_views_peak;
  group->unexplained = rest < 0 ? 0 : rest;
  return true;
}

void kp_rank_walk_end(kp_rank_walk *walk) { free(walk->rows); }

kp_line kp_group_ranks(const kp_profile *profile, const kp_rank_group *group) {
  uint32_t ranks[MOST_LISTED];
  uint32_t count = group->count < MOST_LISTED ? group->count : MOST_LISTED;
  for (uint32_t i = 0; i < count; i++) {
    ranks[i] = kp_row_key(profile, KP_TABLE_RANKS, group->rows[i]).tag;
  }
  kp_line line = kp_rank_list(ranks, count, LIST_WIDTH);
  if (count < group->count && !strstr(line.text, "...")) {
    kp_line_add(&line, ",...");
  }
  return line;
}

static void mark_cores(const char *list, bool used[MOST_LISTED]) {
  for (char *end = NULL; *list; list = end + (*end != '\0')) {
    unsigned long first = strtoul(list, &end, 10);
    unsigned long last = end > list && *end == '-' ? strtoul(end + 1, &end, 10) : first;
    for (unsigned long core = first; end > list && core <= last && core < MOST_LISTED; core++) {
      used[core] = true;
    }
  }
}

kp_line kp_group_cores(const kp_profile *profile, const kp_rank_group *group) {
  bool used[MOST_LISTED] = {0};
  for (uint32_t i = 0; i < group->count; i++) {
    mark_cores(kp_get_text(profile, KP_RANK_CORES, group->rows[i]), used);
  }
  uint32_t cores[MOST_LISTED];
  size_t count = 0;
  for (const bool *at = used; (at = memchr(at, true, (size_t)(used + MOST_LISTED - at))); at++) {
    cores[count++] = (uint32_t)(at - used);
  }
  return kp_rank_list(cores, count, LIST_WIDTH);
}

kp_line kp_group_devices(const kp_profile *profile, const kp_rank_group *group) {
  kp_line line;
  line.text[0] = '\0';
  for (uint32_t i = 0; i < group->count; i++) {
    const char *name = kp_get_text(profile, KP_RANK_GPU_NAME, group->rows[i]);
    if (!strstr(line.text, name)) {
      kp_line_add(&line, "%s%s", line.text[0] ? " " : "", name);
    }
    for (const char *id = kp_get_text(profile, KP_RANK_GPU_ID, group->rows[i]); *id;) {
      id += strncmp(id, "GPU-", 4) == 0 ? 4 : 0;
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
