/* Each rank's summary, their means, and the nodes of the heat map. */
#include <math.h>

#include "kpreport/query/views/rank_groups.h"
#include "kpreport/render/html/data.h"

typedef struct {
  const kp_rank_group *items;
  bool device_timed;
} rank_list;

static void describe_means(kp_record *record, const kp_rank_group *group) {
  kp_shares shares = kp_group_shares(group);
  kp_field_whole(record, "wall", shares.wall / group->count);
  kp_field_whole(record, "kernel", shares.kernels / group->count);
  kp_field_whole(record, "mpi", shares.mpi / group->count);
  kp_field_whole(record, "fence", shares.fences / group->count);
  kp_field_whole(record, "other", shares.other / group->count);
  kp_field_whole(record, "gpu", shares.gpu / group->count);
  kp_field_whole(record, "views", kp_group_sum(group, KP_RANK_VIEWS_PEAK) / group->count);
  kp_field_whole(record, "rss", kp_group_sum(group, KP_RANK_RSS_PEAK) / group->count);
}

static void describe_rank(kp_record *record, size_t index, const void *context) {
  const rank_list *ranks = context;
  const kp_rank_group *rank = &ranks->items[index];
  const kp_profile *profile = rank->profile;
  uint32_t row = rank->rows[0];
  uint64_t state = kp_get(profile, KP_RANK_STATE, row);
  kp_field_index(record, "rank", kp_row_key(profile, KP_TABLE_RANKS, row).tag);
  kp_field_text(record, "host", kp_group_host(rank));
  kp_field_text(record, "cores", kp_get_text(profile, KP_RANK_CORES, row));
  kp_field_text(record, "state", state == KP_STATE_COMPLETE ? NULL : kp_state_name(state));
  describe_means(record, rank);
  if (ranks->device_timed) {
    kp_field_text(record, "gpuName", kp_get_text(profile, KP_RANK_GPU_NAME, row));
    kp_field_text(record, "gpuId", kp_get_text(profile, KP_RANK_GPU_ID, row));
    double busy = kp_group_sum(rank, KP_RANK_GPU_BUSY);
    kp_field_percent(record, "busyShare",
                     busy > 0 ? 100 * busy / kp_group_sum(rank, KP_RANK_WALL) : NAN);
    kp_field_whole(record, "bandwidth",
                   1e9 * kp_group_sum(rank, KP_RANK_GPU_COPY_BYTES) /
                       kp_group_sum(rank, KP_RANK_GPU_COPY_TIME));
    kp_field_whole(record, "gpuMemory", kp_group_sum(rank, KP_RANK_GPU_MEMORY_PEAK));
  }
}

static void write_heat(kp_json *json, const kp_page_content *page) {
  const kp_heat *heat = &page->heat;
  kp_record fields = kp_record_of(json);
  kp_json_array(json, "heat");
  for (const kp_heat_row *row = heat->rows; row < heat->rows + heat->row_count; row++) {
    kp_json_object(json, NULL);
    kp_field_index(&fields, "node", page->places[row->node]);
    kp_field_whole(&fields, "mean", kp_stat_mean(&row->stat, heat->rank_count));
    kp_json_bool(json, "gpu", row->metric == KP_NODE_GPU_SELF);
    kp_json_array(json, "values");
    for (uint32_t rank = 0; rank < heat->rank_count; rank++) {
      kp_json_integer(json, NULL, row->values[rank]);
    }
    kp_json_end_array(json);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

void kp_write_rank_data(kp_json *json, const kp_page_content *page) {
  kp_rank_groups ranks = kp_group_ranks(page->profile, false);
  kp_write_records(json, "ranks", ranks.count, describe_rank,
                   &(rank_list){ranks.items, page->top_down.device_timed});
  kp_record means = kp_record_of(json);
  kp_json_object(json, "rankMeans");
  describe_means(&means, &ranks.all);
  kp_json_end_object(json);
  write_heat(json, page);
  kp_rank_groups_free(&ranks);
}
