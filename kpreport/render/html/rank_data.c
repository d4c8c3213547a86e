/* Each rank's summary, their means, and the nodes of the heat map. */
#include <math.h>
#include <stdlib.h>

#include "analysis/run_facts.h"
#include "analysis/shares.h"
#include "kpreport/render/html/data.h"

typedef struct {
  const kp_profile *profile;
  const uint32_t *rows;
  kp_mpi_timing mpi;
  bool device_timed;
} rank_list;

/* What the heat map shows of a rank, summed over some of them. */
typedef struct {
  kp_shares shares;
  double views;
  double rss;
} summary;

static void add_rank(summary *sum, const rank_list *ranks, uint32_t row) {
  kp_shares_add(&sum->shares, ranks->profile, row, ranks->mpi);
  sum->views += kp_rank_figure(ranks->profile, KP_RANK_VIEWS_PEAK, row);
  sum->rss += kp_rank_figure(ranks->profile, KP_RANK_RSS_PEAK, row);
}

static void describe_summary(kp_record *record, const summary *sum, uint32_t count) {
  kp_field_whole(record, "wall", sum->shares.wall / count);
  kp_field_whole(record, "kernel", sum->shares.kernels / count);
  kp_field_whole(record, "mpi", sum->shares.mpi / count);
  kp_field_whole(record, "fence", sum->shares.fences / count);
  kp_field_whole(record, "other", sum->shares.other / count);
  kp_field_whole(record, "gpu", sum->shares.gpu / count);
  kp_field_whole(record, "views", sum->views / count);
  kp_field_whole(record, "rss", sum->rss / count);
}

static void describe_device(kp_record *record, const kp_profile *profile, uint32_t row) {
  double busy = kp_rank_figure(profile, KP_RANK_GPU_BUSY, row);
  double bytes = kp_rank_figure(profile, KP_RANK_GPU_COPY_BYTES, row);
  kp_field_text(record, "gpuName", kp_get_text(profile, KP_RANK_GPU_NAME, row));
  kp_field_text(record, "gpuId", kp_get_text(profile, KP_RANK_GPU_ID, row));
  kp_field_percent(record, "busyShare", 100 * busy / kp_rank_figure(profile, KP_RANK_WALL, row));
  kp_field_whole(record, "bandwidth",
                 1e9 * bytes / kp_rank_figure(profile, KP_RANK_GPU_COPY_TIME, row));
  kp_field_whole(record, "gpuMemory", kp_rank_figure(profile, KP_RANK_GPU_MEMORY_PEAK, row));
}

static void describe_rank(kp_record *record, size_t index, const void *context) {
  const rank_list *ranks = context;
  const kp_profile *profile = ranks->profile;
  uint32_t row = ranks->rows[index];
  uint64_t state = kp_get(profile, KP_RANK_STATE, row);
  summary sum = {0};
  add_rank(&sum, ranks, row);
  kp_field_index(record, "rank", kp_row_key(profile, KP_TABLE_RANKS, row).tag);
  kp_field_text(record, "host", kp_row_label(profile, KP_TABLE_RANKS, row));
  kp_field_text(record, "cores", kp_get_text(profile, KP_RANK_CORES, row));
  kp_field_text(record, "state", state == KP_STATE_COMPLETE ? NULL : kp_state_name(state));
  describe_summary(record, &sum, 1);
  if (ranks->device_timed) {
    describe_device(record, profile, row);
  }
}

static void write_means(kp_json *json, const rank_list *ranks, uint32_t count) {
  summary sum = {0};
  for (uint32_t i = 0; i < count; i++) {
    add_rank(&sum, ranks, ranks->rows[i]);
  }
  kp_record means = kp_record_of(json);
  kp_json_object(json, "rankMeans");
  describe_summary(&means, &sum, count);
  kp_json_end_object(json);
}

static void write_heat(kp_json *json, const kp_html_report *report) {
  const kp_heat *heat = &report->heat;
  kp_record fields = kp_record_of(json);
  kp_json_array(json, "heat");
  for (uint32_t i = 0; i < heat->row_count; i++) {
    const kp_heat_row *row = &heat->rows[i];
    kp_json_object(json, NULL);
    kp_field_index(&fields, "node", report->places[row->node]);
    kp_field_whole(&fields, "mean", kp_stat_mean(&row->stat, heat->rank_count));
    kp_json_bool(json, "gpu", row->metric == KP_NODE_GPU_SELF);
    kp_json_array(json, "values");
    for (uint32_t rank = 0; rank < heat->rank_count; rank++) {
      kp_json_integer(json, NULL, heat->values[(size_t)i * heat->rank_count + rank]);
    }
    kp_json_end_array(json);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

bool kp_write_rank_data(kp_json *json, const kp_html_report *report) {
  const kp_profile *profile = report->profile;
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  uint32_t *rows = kp_ranks_in_order(profile);
  if (!rows) {
    return false;
  }
  rank_list ranks = {profile, rows, kp_mpi_timing_of(profile), report->top_down.device_timed};
  kp_write_records(json, "ranks", count, describe_rank, &ranks);
  write_means(json, &ranks, count);
  write_heat(json, report);
  free(rows);
  return true;
}
