#include "kpreport/render/html/wait_data.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/waits/efficiency.h"
#include "formats/model/wait_tables.h"
#include "kpreport/query/views/late_work.h"

static void describe_factor(kp_record *record, size_t index, const void *efficiency) {
  kp_factor factor = kp_factor_at(efficiency, (unsigned)index);
  kp_field_text(record, "name", factor.name);
  kp_field_whole(record, "isProduct", factor.is_product);
  kp_field_percent(record, "percent", 100 * factor.value);
  kp_field_text(record, "bound", factor.bound);
  kp_field_text(record, "loss", factor.loss);
}

typedef struct {
  const kp_page_content *page;
  kp_wait_tables tables;
  kp_late_works causes;
} wait_data;

static void describe_cause(kp_record *record, size_t index, const void *context) {
  const wait_data *data = context;
  const kp_late_work *cause = &data->causes.items[index];
  kp_field_index(record, "node", data->page->places[cause->node]);
  kp_field_path(record, "path", data->page->profile, cause->node);
  kp_field_text(record, "kind", kp_kind_of_work(data->page->profile, cause));
  kp_field_text(record, "function", cause->function ? cause->function->function : NULL);
  kp_field_index(record, "rank", cause->rank);
  kp_field_whole(record, "withOthers", cause->rank_share < KP_MOSTLY_ONE_RANK);
  kp_field_whole(record, "inTurn", kp_is_done_in_turn(cause));
  kp_field_whole(record, "wait", cause->wait_ns);
  kp_field_whole(record, "isBound", cause->is_bound);
}

static void describe_pair(kp_record *record, size_t index, const void *context) {
  const wait_data *data = context;
  const kp_profile *profile = data->page->profile;
  uint32_t row = (uint32_t)index;
  kp_key key = kp_row_key(profile, data->tables.peers, row);
  kp_field_index(record, "from", key.label);
  kp_field_index(record, "to", key.tag);
  kp_field_whole(record, "messages", kp_get_figure(profile, data->tables.peer_messages, row));
  kp_field_whole(record, "bytes", kp_get_figure(profile, data->tables.peer_bytes, row));
  kp_field_whole(record, "time", kp_get_figure(profile, data->tables.peer_time, row));
}

static void describe_size(kp_record *record, size_t index, const void *context) {
  const wait_data *data = context;
  const kp_profile *profile = data->page->profile;
  uint32_t row = (uint32_t)index;
  kp_field_index(record, "bits", kp_row_key(profile, data->tables.sizes, row).tag);
  kp_field_whole(record, "messages", kp_get_figure(profile, data->tables.size_messages, row));
  kp_field_whole(record, "bytes", kp_get_figure(profile, data->tables.size_bytes, row));
}

void kp_write_wait_data(kp_json *json, const kp_page_content *page) {
  const kp_profile *profile = page->profile;
  kp_efficiency efficiency = kp_efficiency_of(profile);
  wait_data data = {page, kp_wait_tables_of(&profile->schema),
                    kp_late_work_of(profile, page->sites, KP_LEAST_CAUSE_PCT)};
  kp_write_records(json, "factors", KP_FACTORS, describe_factor, &efficiency);
  kp_write_records(json, "causes", data.causes.count, describe_cause, &data);
  kp_write_records(json, "peers", kp_row_count(profile, data.tables.peers), describe_pair, &data);
  kp_write_records(json, "messageSizes", kp_row_count(profile, data.tables.sizes), describe_size,
                   &data);
  free(data.causes.items);
}
