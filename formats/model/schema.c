#include "formats/model/schema.h"

#include <string.h>

const kp_metric_info kp_metrics[KP_METRIC_COUNT] = {
#define KP_METRIC_INFO(name, table, id, rule, derived)                                             \
  {#name, KP_TABLE_##table, id, KP_RULE_##rule, derived},
    KP_METRICS(KP_METRIC_INFO)
#undef KP_METRIC_INFO
};

const kp_table_info kp_tables[KP_TABLE_COUNT] = {
    [KP_TABLE_RUN] = {.name = "run"},
    [KP_TABLE_NODES] = {.name = "nodes", .tag_is_kind = true},
    [KP_TABLE_RANKS] = {.name = "ranks"},
    [KP_TABLE_ALLOCS] = {.name = "allocs", .tag_is_text = true},
    [KP_TABLE_SECTIONS] = {.name = "sections"},
    [KP_TABLE_WARNINGS] = {.name = "warnings", .tag_is_text = true},
    [KP_TABLE_META] = {.name = "meta"},
    [KP_TABLE_MODULES] = {.name = "modules", .tag_is_text = true},
    [KP_TABLE_LABELS] = {.name = "labels", .tag_is_kind = true, .derived = true},
    [KP_TABLE_SPACES] = {.name = "spaces", .tag_is_text = true, .derived = true},
    [KP_TABLE_NODE_SPACES] = {.name = "node spaces", .tag_is_text = true, .derived = true},
    [KP_TABLE_ALLOC_LABELS] = {.name = "alloc labels", .tag_is_text = true, .derived = true},
};

kp_metric_range kp_table_metrics(kp_table table) {
  kp_metric_range range = {0, 0};
  while (range.first < KP_METRIC_COUNT && kp_metrics[range.first].table != table) {
    range.first++;
  }
  range.end = range.first;
  while (range.end < KP_METRIC_COUNT && kp_metrics[range.end].table == table) {
    range.end++;
  }
  return range;
}

bool kp_space_is_host(const char *space) {
  return strstr(space, "Host") != NULL || strcmp(space, "HBW") == 0;
}

const char *kp_kind_name(uint32_t kind) {
  static const char *const names[KP_KIND_COUNT] = {"root", "region", "for",   "reduce",
                                                   "scan", "single", "copy",  "fence",
                                                   "mpi",  "mark",   "device"};
  return kind < KP_KIND_COUNT ? names[kind] : "unknown";
}

const char *kp_timing_name(uint64_t timing) {
  static const char *const names[KP_TIMING_COUNT] = {"unknown", "host", "device", "fenced",
                                                     "launch-only"};
  return timing < KP_TIMING_COUNT ? names[timing] : "unknown";
}

const char *kp_state_name(uint64_t state) {
  static const char *const names[KP_STATE_COUNT] = {
      "complete",  "checkpoint", "exit",    "SIGSEGV", "SIGBUS",    "SIGFPE", "SIGILL",
      "SIGABRT",   "SIGTERM",    "SIGINT",  "SIGXCPU", "damaged",   "SIGHUP", "SIGQUIT",
      "SIGUSR1",   "SIGUSR2",    "SIGALRM", "SIGPIPE", "SIGTRAP",   "SIGSYS", "SIGXFSZ",
      "SIGVTALRM", "SIGPROF",    "SIGIO",   "SIGPWR",  "SIGSTKFLT", "SIGRT",  "finalized-early"};
  return state < KP_STATE_COUNT ? names[state] : "unknown";
}
