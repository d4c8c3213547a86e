/* The report's "run" and "ranks". */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "analysis/run_facts.h"
#include "formats/base/utf8.h"
#include "formats/model/derive.h"
#include "kpreport/base/memory.h"
#include "kpreport/read/report/read.h"
#include "kpreport/read/report/reading.h"

/* ISO 8601, taken as UTC where it has no offset. 0 if it is not a time after 1970. */
static uint64_t parse_time(const char *text) {
  struct tm parts = {0};
  const char *at = strptime(text, "%Y-%m-%d", &parts);
  if (at && *at) {
    at = strptime(at + 1, "%H:%M", &parts);
    if (at && *at == ':') {
      at = strptime(at, ":%S", &parts);
    }
  }
  uint64_t fraction = 0;
  if (at && (*at == '.' || *at == ',')) {
    for (uint64_t unit = 100000000; isdigit((unsigned char)*++at); unit /= 10) {
      fraction += unit * (uint64_t)(*at - '0');
    }
  }
  struct tm zone = {0};
  if (!at || (*at && !strptime(at, "%z", &zone))) {
    return 0;
  }
  time_t seconds = timegm(&parts) - zone.tm_gmtoff;
  return seconds < 0 || seconds >= (time_t)(UINT64_MAX / 1000000000)
             ? 0
             : (uint64_t)seconds * 1000000000 + fraction;
}

uint64_t kp_report_started(kp_span run) {
  kp_error ignored;
  for (kp_span_walk walk = kp_span_enter(run); kp_span_next(&walk, &ignored);) {
    if (kp_span_key_is(&walk, "started")) {
      cJSON *value = kp_span_parse(walk.value, &ignored);
      uint64_t started = cJSON_IsString(value) ? parse_time(value->valuestring) : 0;
      cJSON_Delete(value);
      return started;
    }
  }
  return 0;
}

static bool read_rank(const kp_reading *in, const cJSON *item, uint32_t *rank) {
  uint64_t number = 0;
  if (!kp_required_figure(item, "rank", 0, &number, in->error)) {
    return false;
  }
  if (number >= in->profile->head.run_ranks) {
    return KP_FAIL(in->error, "a run of %u ranks has no rank %llu", in->profile->head.run_ranks,
                   (unsigned long long)number);
  }
  *rank = (uint32_t)number;
  return true;
}

static bool note_lowest_rank(const cJSON *item, void *context) {
  const kp_reading *in = context;
  uint32_t *lowest = &in->profile->head.first_rank;
  uint32_t rank = 0;
  bool ok = read_rank(in, item, &rank);
  *lowest = MIN(rank, *lowest);
  return ok;
}

static void read_unknown_metrics(kp_profile *profile, const cJSON *list) {
  const cJSON *name = NULL;
  cJSON_ArrayForEach(name, list) {
    for (kp_metric metric = 0; cJSON_IsString(name) && metric < KP_METRIC_COUNT; metric++) {
      profile->unknown[metric] |= strcasecmp(name->valuestring, kp_metric_symbol(metric)) == 0;
    }
  }
}

bool kp_read_head(kp_reading *in, const cJSON *run, kp_span ranks) {
  kp_head *head = &in->profile->head;
  long double size = 0;
  long double present = 0;
  if (!kp_member_figure(run, "ranks", 0, &size, in->error) ||
      !kp_member_figure(run, "ranks_present", 0, &present, in->error)) {
    return false;
  }
  if (isnan(size)) {
    present = 1;
  } else if (isnan(present)) {
    present = size;
  }
  if (size > KP_MAX_RANKS || present < 1 || present > size) {
    return KP_FAIL(in->error, "its counts of ranks are impossible (the limit is %d ranks)",
                   KP_MAX_RANKS);
  }
  const char *id = kp_member_text(run, "id");
  kp_utf8_escape(head->run_id, sizeof head->run_id, id, strlen(id), true);
  head->started = parse_time(kp_member_text(run, "started"));
  head->run_ranks = (uint32_t)kp_whole(size);
  head->ranks = (uint32_t)kp_whole(present);
  head->first_rank = KP_NONE;
  bool ok = head->ranks == head->run_ranks || kp_span_each(ranks, note_lowest_rank, in, in->error);
  if (head->first_rank == KP_NONE) {
    head->first_rank = 0;
  }
  read_unknown_metrics(in->profile, kp_member(run, "unknown"));
  return ok;
}

/* What is known of a rank before it has a row. All zeros is one that finished. */
typedef struct {
  uint32_t stopped_in;
  uint8_t state;
  bool has_row;
} rank_end;

typedef struct {
  kp_reading *in;
  rank_end *ends; /* by rank */
} rank_reading;

static bool read_unfinished(const cJSON *item, void *context) {
  rank_reading *ranks = context;
  uint32_t rank = 0;
  if (!read_rank(ranks->in, item, &rank)) {
    return false;
  }
  rank_end *end = &ranks->ends[rank];
  *end = (rank_end){kp_read_place(ranks->in, item), KP_STATE_COMPLETE + 1, false};
  while (end->state < KP_STATE_COUNT &&
         strcmp(kp_state_name(end->state), kp_member_text(item, "reason")) != 0) {
    end->state++;
  }
  return true;
}

static bool add_rank(rank_reading *ranks, uint32_t rank, const cJSON *item) {
  kp_reading *in = ranks->in;
  rank_end *end = &ranks->ends[rank];
  if (end->has_row) {
    return KP_FAIL(in->error, "rank %u is listed twice", rank);
  }
  end->has_row = true;
  kp_key key = {end->stopped_in, kp_intern_text(in->profile, kp_member_text(item, "host")), rank};
  uint32_t row = kp_read_row(in, KP_TABLE_RANKS, key);
  kp_put(in->profile, KP_RANK_STATE, row, end->state);
  return kp_read_fields(in, item, KP_TABLE_RANKS, row);
}

static bool read_rank_row(const cJSON *item, void *context) {
  rank_reading *ranks = context;
  uint32_t rank = 0;
  return read_rank(ranks->in, item, &rank) && add_rank(ranks, rank, item);
}

static bool read_ranks(kp_reading *in, kp_span list, kp_span unfinished) {
  uint32_t count = in->profile->head.run_ranks;
  rank_reading ranks = {in, kp_xcalloc(count, sizeof *ranks.ends)};
  bool ok = kp_span_each(unfinished, read_unfinished, &ranks, in->error) &&
            kp_span_each(list, read_rank_row, &ranks, in->error);
  for (uint32_t rank = 0; ok && rank < count; rank++) {
    if (ranks.ends[rank].state != KP_STATE_COMPLETE && !ranks.ends[rank].has_row) {
      ok = add_rank(&ranks, rank, NULL);
    }
  }
  free(ranks.ends);
  return ok;
}

/* Scripts add numbers and switches to the metadata as they are. */
static bool read_metadata(kp_reading *in, const cJSON *metadata) {
  const cJSON *item = NULL;
  cJSON_ArrayForEach(item, metadata) {
    kp_key key = {0, kp_intern_text(in->profile, item->string ? item->string : ""), 0};
    uint32_t row = kp_read_row(in, KP_TABLE_META, key);
    if (row == KP_NONE) {
      return false;
    }
    char *printed = cJSON_IsString(item) ? NULL : cJSON_PrintUnformatted(item);
    const char *text = cJSON_IsString(item) ? item->valuestring : printed;
    kp_put_text(in->profile, KP_META_VALUE, row, text ? text : "");
    cJSON_free(printed);
  }
  return true;
}

/* For a report that has only the keys that every version has. */
static void infer_flags(kp_profile *profile) {
  kp_put(profile, KP_RUN_FLAGS, 0, profile->columns[KP_NODE_GPU] ? KP_RUN_GPU_TIMED : 0);
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_put(profile, KP_RUN_FLAGS, 0,
           kp_node_kind(profile, node) == KP_KIND_MPI ? KP_RUN_MPI_TIMED : 0);
  }
}

static bool read_root(kp_reading *in, const cJSON *run) {
  bool ok = true;
  for (const kp_root_field *field = kp_root_fields; ok && field->key; field++) {
    ok = kp_read_cell(in, run, field->key, field->metric, KP_ROOT);
  }
  KP_EACH_METRIC (metric, in->profile, KP_TABLE_NODES) {
    kp_report_key key = kp_key_of_metric(kp_metric_of(in->profile, metric));
    if (ok && !kp_metric_is_built_in(metric)) {
      ok = kp_read_cell(in, kp_member(run, "root"), key.text, metric, KP_ROOT);
    }
  }
  return ok;
}

bool kp_read_run(kp_reading *in, const cJSON *run, kp_span ranks, kp_span unfinished) {
  kp_profile *profile = in->profile;
  if (!kp_read_fields(in, run, KP_TABLE_RUN, 0) || !read_root(in, run) ||
      !read_metadata(in, kp_member(run, "metadata")) || !read_ranks(in, ranks, unfinished)) {
    return false;
  }
  kp_put_text(profile, KP_RUN_FILTER, 0, kp_member_text(run, "filter"));
  for (uint64_t timing = 0; timing < KP_TIMING_COUNT; timing++) {
    if (strcmp(kp_timing_name(timing), kp_member_text(run, "timing")) == 0) {
      kp_put(profile, KP_RUN_TIMING, 0, timing);
    }
  }
  if (!cJSON_HasObjectItem(run, "self_s")) {
    kp_derive_root_self(profile);
    infer_flags(profile);
  }
  uint32_t present = profile->head.ranks;
  uint32_t first = profile->head.first_rank;
  kp_set_stat(profile, KP_NODE_CALLS, KP_ROOT, (kp_stat){present, present, 1, 1, first, first, 0});
  kp_put(profile, KP_NODE_RANKS, KP_ROOT, present);
  if (cJSON_IsFalse(kp_member(run, "complete")) && kp_run_is_complete(profile)) {
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_DAMAGED);
  }
  return true;
}
