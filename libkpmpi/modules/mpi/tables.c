#include "libkpmpi/modules/mpi/tables.h"

#include "libkpmpi/base/clock.h"
#include "libkpmpi/modules/mpi/ledger/intervals.h"
#include "libkpmpi/modules/mpi/waits/declared_tables.h"
#include "libkpmpi/modules/mpi/waits/meeting_rows.h"
#include "libkpmpi/record/facts.h"

kp_wait_tables kp_declared_waits;

static void write_times(const kp_snapshot *snapshot) {
  if (!(kp_fact(KP_RUN_FLAGS) & KP_RUN_MPI_TIMED) || !kp_snapshot_row(snapshot, NULL, 0, 0)) {
    return;
  }
  const kp_wait_tables *tables = &kp_declared_waits;
  kp_run_ticks ticks = kp_run_ticks_of(snapshot);
  kp_snapshot_cell(snapshot, tables->elapsed, kp_ticks_to_ns(ticks.elapsed, snapshot->rate));
  kp_snapshot_cell(snapshot, tables->useful, kp_ticks_to_ns(ticks.useful, snapshot->rate));
  kp_snapshot_cell(snapshot, tables->spinning,
                   kp_ticks_to_ns(KP_LOAD(kp_intervals.spinning_ticks), snapshot->rate));
  kp_snapshot_cell(snapshot, tables->without_core,
                   kp_ticks_to_ns(KP_LOAD(kp_ticks_without_core), snapshot->rate));
  kp_snapshot_cell(snapshot, tables->in_step,
                   kp_ticks_to_ns(KP_LOAD(kp_intervals.ticks_in_step), snapshot->rate));
}

void kp_declare_wait_tables(void) {
  const struct {
#define WRITER(member, ...) kp_table_writer member;
    KP_WAIT_TABLES(WRITER)
  } writers = {.peers = kp_write_peers,
               .sizes = kp_write_message_sizes,
               .times = write_times,
               .meetings = kp_write_meetings,
               .calls = kp_write_meeting_calls,
               .work = kp_write_meeting_work,
               .stacks = kp_write_meeting_stacks,
               .thresholds = kp_write_meeting_thresholds};
  kp_wait_tables *tables = &kp_declared_waits;
#define DECLARE_TABLE(member, its_name, ...)                                                       \
  tables->member =                                                                                 \
      kp_declare_table(&(kp_table_info){.name = (its_name), __VA_ARGS__}, writers.member);
#define DECLARE_METRIC(member, its_table, its_name, its_unit, its_rule)                            \
  tables->member = kp_declare_metric(&(kp_metric_info){.table = tables->its_table,                 \
                                                       .name = (its_name),                         \
                                                       .unit = KP_UNIT_##its_unit,                 \
                                                       .rule = KP_RULE_##its_rule,                 \
                                                       .detail = true});
  KP_WAIT_TABLES(DECLARE_TABLE)
  KP_WAIT_METRICS(DECLARE_METRIC)
  kp_declare_mpi_setup();
  kp_sample_observer = kp_meetings_take_sample;
}
