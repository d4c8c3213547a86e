/* The store drops a message whose members have other types than it expects. To its parser a number
 * without a point is no time, and it misreads exponents, so times are written with nine decimals.
 * ldmsd_stream_publish takes lines of up to 4 KiB, so each has one kernel. */
#include "kpreport/render/exports/ldms.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/base/json_writer.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"

#define SLURM_PREFIX "slurm-"
#define BILLION UINT64_C(1000000000)

typedef struct {
  FILE *out;
  const kp_profile *profile;
  uint64_t job_id;
  uint32_t rank_row;
  uint64_t all_calls; /* of the rank's kernels */
  uint64_t all_ns;
} message;

static void write_seconds(FILE *out, const char *key, uint64_t ns) {
  fprintf(out, ",\"%s\":%" PRIu64 ".%09" PRIu64, key, ns / BILLION, ns % BILLION);
}

static uint64_t type_of(uint32_t kind) {
  switch (kind) {
  case KP_KIND_REDUCE:
    return 1;
  case KP_KIND_SCAN:
    return 2;
  default:
    return 0;
  }
}

static void write_message(const message *about, uint32_t label_row, uint64_t calls,
                          uint64_t call_ns) {
  const kp_profile *profile = about->profile;
  uint64_t saved = kp_get(profile, KP_RANK_STARTED, about->rank_row) +
                   kp_get(profile, KP_RANK_WALL, about->rank_row);
  char timestamp[48];
  snprintf(timestamp, sizeof timestamp, "%" PRIu64 ".%06" PRIu64, saved / BILLION,
           saved % BILLION / 1000);
  kp_json json = {.out = about->out};
  kp_json_object(&json, NULL);
  kp_json_integer(&json, "job-id", about->job_id);
  kp_json_string(&json, "node-name", kp_row_label(profile, KP_TABLE_RANKS, about->rank_row));
  kp_json_integer(&json, "rank", kp_row_key(profile, KP_TABLE_RANKS, about->rank_row).tag);
  kp_json_string(&json, "timestamp", timestamp);
  kp_json_array(&json, "kokkos-perf-data");
  kp_json_object(&json, NULL);
  const char *label = kp_row_label(profile, KP_TABLE_LABELS, label_row);
  kp_json_string(&json, "name", kp_label_short(label, KP_LABEL_MAX_WIDTH).text);
  kp_json_integer(&json, "type", type_of(kp_row_key(profile, KP_TABLE_LABELS, label_row).tag));
  kp_json_integer(&json, "current-kernel-count", calls);
  kp_json_integer(&json, "total-kernel-count", about->all_calls);
  kp_json_integer(&json, "level", 0);
  write_seconds(about->out, "current-kernel-time", call_ns);
  write_seconds(about->out, "total-kernel-time", about->all_ns);
  kp_json_end_object(&json);
  kp_json_end_array(&json);
  kp_json_end_object(&json);
}

typedef struct {
  uint32_t label_row;
  uint64_t key;
} kernel;

static void write_rank(message about, const kernel *kernels, uint32_t count,
                       const kp_rank_totals *earlier, const kp_rank_totals *later) {
  for (uint32_t i = 0; i < count; i++) {
    const kp_kernel_total *total = kp_rank_kernel(later, kernels[i].key);
    about.all_calls += total ? total->calls : 0;
    about.all_ns += total ? total->time_ns : 0;
  }
  for (uint32_t i = 0; i < count; i++) {
    const kp_kernel_total *before = kp_rank_kernel(earlier, kernels[i].key);
    const kp_kernel_total *after = kp_rank_kernel(later, kernels[i].key);
    if (before && after && after->calls > before->calls && after->time_ns >= before->time_ns) {
      write_message(&about, kernels[i].label_row, after->calls,
                    (after->time_ns - before->time_ns) / (after->calls - before->calls));
    }
  }
}

void kp_write_ldms(FILE *out, const kp_look *earlier, const kp_look *later, uint64_t job_id) {
  const kp_profile *profile = later->profile;
  const char *run_id = profile->head.run_id;
  if (job_id == 0 && strncmp(run_id, SLURM_PREFIX, strlen(SLURM_PREFIX)) == 0) {
    job_id = strtoull(run_id + strlen(SLURM_PREFIX), NULL, 10);
  }
  kernel *kernels = kp_xcalloc(kp_row_count(profile, KP_TABLE_LABELS), sizeof *kernels);
  uint32_t count = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_LABELS); row++) {
    if (kp_kind_is_kernel(kp_row_key(profile, KP_TABLE_LABELS, row).tag)) {
      kernels[count++] = (kernel){row, kp_kernel_key(profile, row)};
    }
  }
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    uint32_t rank = kp_row_key(profile, KP_TABLE_RANKS, row).tag;
    write_rank((message){.out = out, .profile = profile, .job_id = job_id, .rank_row = row},
               kernels, count, kp_look_rank(earlier, rank), kp_look_rank(later, rank));
  }
  free(kernels);
}
