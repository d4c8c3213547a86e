#include "tests/mpi/simulated_waits.h"

#include <stdio.h>

#include "formats/base/hash.h"
#include "formats/model/wait_tables.h"

/* Ten equal kernels make the lists of work as long as they get on average. */
enum {
  KERNELS = 10,
  NEIGHBOURS = 6,
  KEPT = 256,
  KERNEL_NS = 1000000,
  POSTING_NS = 200,
  TRANSFER_NS = 50000
};
enum { PERIOD_NS = KERNELS * KERNEL_NS + SIMULATED_DELAY_NS + 2 * TRANSFER_NS };

typedef struct {
  kp_profile *profile;
  kp_wait_tables tables;
  uint32_t kernels[KERNELS];
  uint32_t waitall;
  uint32_t allreduce;
  uint64_t extra; /* work in a step */
} rank_model;

static kp_wait_tables declare(kp_profile *profile) {
  kp_wait_tables tables = {0};
#define TABLE(member, its_name, ...)                                                               \
  tables.member = kp_profile_add_table(profile, &(kp_table_info){.name = (its_name), __VA_ARGS__});
#define METRIC(member, its_table, its_name, its_unit, its_rule)                                    \
  tables.member = kp_profile_add_metric(profile, &(kp_metric_info){.table = tables.its_table,      \
                                                                   .name = (its_name),             \
                                                                   .unit = KP_UNIT_##its_unit,     \
                                                                   .rule = KP_RULE_##its_rule,     \
                                                                   .detail = true});
  KP_WAIT_TABLES(TABLE)
  KP_WAIT_METRICS(METRIC)
  return tables;
}

static uint32_t add_node(kp_profile *profile, const char *label, kp_kind kind, uint64_t each) {
  uint32_t row =
      kp_row_add(profile, KP_TABLE_NODES, (kp_key){KP_ROOT, kp_intern_text(profile, label), kind});
  kp_put(profile, KP_NODE_CALLS, row, SIMULATED_STEPS);
  kp_put(profile, KP_NODE_TIME, row, SIMULATED_STEPS * each);
  kp_put(profile, KP_NODE_TIME, KP_ROOT, SIMULATED_STEPS * each);
  return row;
}

static void add_work(const rank_model *own, uint32_t id, uint64_t duration) {
  kp_profile *profile = own->profile;
  for (uint32_t kernel = 0; kernel < KERNELS; kernel++) {
    uint64_t time = KERNEL_NS + (kernel == 0 ? own->extra : 0);
    uint32_t row = kp_row_add(profile, own->tables.work, (kp_key){own->kernels[kernel], 0, id});
    kp_put(profile, own->tables.work_time, row, time);
    kp_put(profile, own->tables.work_draw, row,
           kp_hash_mix(kernel, id / KP_MEETING_TYPES) % KP_WORK_DRAWS + 1);
    if (kp_meeting_kind_of(id) == KP_COLLECTIVES) {
      kp_put(profile, own->tables.work_ranks, row, 1);
      kp_put(profile, own->tables.late_work_time, row,
             kp_late_cell(duration, profile->head.first_rank, time));
    }
  }
}

/* Of ordinary size, so that they take the room that a real run's do. */
static void add_message_cells(const rank_model *own, uint32_t row, uint32_t id) {
  const kp_wait_tables *tables = &own->tables;
  bool is_send = kp_meeting_type_of(id) == KP_MEETING_SEND;
  kp_put(own->profile, tables->bytes, row, 1 << 20);
  kp_put(own->profile, tables->last_met, row, (uint16_t)(id / KP_MEETING_TYPES));
  kp_put(own->profile, is_send ? tables->sent : tables->posted, row, POSTING_NS);
  kp_put(own->profile, tables->earlier_calls, row, POSTING_NS);
  kp_put(own->profile, tables->other_calls, row, POSTING_NS);
}

static void add_meeting(const rank_model *own, uint32_t id, uint64_t priority) {
  kp_profile *profile = own->profile;
  const kp_wait_tables *tables = &own->tables;
  bool is_message = kp_meeting_kind_of(id) == KP_MESSAGES;
  uint64_t duration = TRANSFER_NS + (is_message ? SIMULATED_DELAY_NS - own->extra : 0);
  uint64_t worked = (uint64_t)KERNELS * KERNEL_NS + own->extra;
  uint32_t row = kp_row_add(profile, tables->meetings, (kp_key){.tag = id});
  const struct {
    kp_metric metric;
    uint64_t value;
  } cells[] = {{tables->ranks, 1},
               {tables->sharers, is_message ? 2 * NEIGHBOURS : 1},
               {tables->priority, priority},
               {tables->period, PERIOD_NS},
               {tables->duration, duration},
               {tables->work_unit, KERNEL_NS},
               {tables->late_worked, kp_late_cell(duration, profile->head.first_rank, worked)},
               {tables->size, profile->head.run_ranks},
               {tables->least_priority, priority},
               {tables->shortest, duration},
               {tables->arrival, PERIOD_NS - duration},
               {tables->last_arrival, PERIOD_NS - duration},
               {tables->worked, worked},
               {tables->most_worked, worked}};
  for (size_t i = 0;
       i < sizeof cells / sizeof *cells && !(is_message && cells[i].metric == tables->size); i++) {
    kp_put(profile, cells[i].metric, row, cells[i].value);
  }
  if (is_message) {
    add_message_cells(own, row, id);
  }
  row = kp_row_add(profile, tables->calls,
                   (kp_key){is_message ? own->waitall : own->allreduce, 0, id});
  kp_put(profile, tables->call_count, row, 1);
  kp_put(profile, tables->call_time, row, duration);
  add_work(own, id, duration);
}

/* Keeps the share `1 / one_in` of the meetings of a sequence. */
static void add_sequence(const rank_model *own, uint64_t sequence, kp_meeting_type type,
                         uint64_t one_in) {
  kp_profile *profile = own->profile;
  for (uint64_t step = 0; step < SIMULATED_STEPS / one_in; step++) {
    uint64_t hash = kp_hash_mix(kp_hash_mix(sequence, step), sequence);
    uint64_t priority = (one_in * PERIOD_NS << 20) / ((hash >> 44) + 1) + 1;
    add_meeting(own, (uint32_t)hash * KP_MEETING_TYPES + type, priority);
  }
  uint32_t row =
      kp_row_add(profile, own->tables.thresholds, (kp_key){.tag = kp_meeting_kind_of(type)});
  kp_put(profile, own->tables.threshold, row, one_in * PERIOD_NS);
}

static void add_neighbour(const rank_model *own, uint64_t neighbour) {
  enum { ONE_IN = 2 * NEIGHBOURS * SIMULATED_STEPS / KEPT };
  kp_profile *profile = own->profile;
  uint32_t rank = profile->head.first_rank;
  add_sequence(own, (uint64_t)rank << 32 | neighbour, KP_MEETING_SEND, ONE_IN);
  add_sequence(own, neighbour << 32 | rank, KP_MEETING_RECEIVE, ONE_IN);
  uint32_t row =
      kp_row_add(profile, own->tables.peers, (kp_key){KP_ROOT, (uint32_t)neighbour, rank});
  kp_put(profile, own->tables.peer_messages, row, SIMULATED_STEPS);
  kp_put(profile, own->tables.peer_bytes, row,
         SIMULATED_STEPS * (4096 + kp_hash_mix(rank, neighbour) % 4096));
  kp_put(profile, own->tables.peer_time, row,
         (uint64_t)SIMULATED_STEPS * SIMULATED_DELAY_NS / NEIGHBOURS);
}

void add_simulated_waits(kp_profile *profile) {
  uint32_t rank = profile->head.first_rank;
  uint32_t size = profile->head.run_ranks;
  rank_model own = {.profile = profile,
                    .tables = declare(profile),
                    .extra = rank == SLOW_RANK ? SIMULATED_DELAY_NS : 0};
  for (uint32_t kernel = 0; kernel < KERNELS; kernel++) {
    char label[32];
    snprintf(label, sizeof label, "work %u", kernel);
    own.kernels[kernel] =
        add_node(profile, label, KP_KIND_FOR, KERNEL_NS + (kernel == 0 ? own.extra : 0));
  }
  own.waitall =
      add_node(profile, "MPI_Waitall", KP_KIND_MPI, TRANSFER_NS + SIMULATED_DELAY_NS - own.extra);
  own.allreduce = add_node(profile, "MPI_Allreduce", KP_KIND_MPI, TRANSFER_NS);
  uint32_t row = kp_row_add(profile, own.tables.times, (kp_key){0});
  kp_put(profile, own.tables.elapsed, row, (uint64_t)SIMULATED_STEPS * PERIOD_NS);
  kp_put(profile, own.tables.in_step, row, (uint64_t)SIMULATED_STEPS * PERIOD_NS);
  kp_put(profile, own.tables.useful, row,
         SIMULATED_STEPS * ((uint64_t)KERNELS * KERNEL_NS + own.extra));
  add_sequence(&own, UINT64_MAX, KP_MEETING_TIGHT, SIMULATED_STEPS / KEPT + 1);
  for (uint32_t distance = 1; distance <= NEIGHBOURS / 2; distance++) {
    add_neighbour(&own, (rank + distance) % size);
    add_neighbour(&own, (rank + size - distance) % size);
  }
}
