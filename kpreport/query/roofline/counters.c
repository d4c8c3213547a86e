#include "kpreport/query/roofline/counters.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "kpreport/base/memory.h"

static const struct {
  const char *title;
  const char *dividend;
  const char *divisor;
  bool is_share;
} known_ratios[] = {
    {"IPC", "instructions", "cycles", false},
    {"IPC", "instructions", "cpu-cycles", false},
    {"GHz", "cycles", "task-clock", false},
    {"cache miss", "cache-misses", "cache-references", true},
    {"branch miss", "branch-misses", "branches", true},
    {"branch miss", "branch-misses", "branch-instructions", true},
    {"L1 miss", "L1-dcache-load-misses", "L1-dcache-loads", true},
    {"LLC miss", "LLC-load-misses", "LLC-loads", true},
    {"TLB miss", "dTLB-load-misses", "dTLB-loads", true},
    {"front end idle", "stalled-cycles-frontend", "cycles", true},
    {"back end idle", "stalled-cycles-backend", "cycles", true},
};

static uint32_t place_of(const kp_counters *counters, const char *name) {
  for (uint32_t i = 0; i < counters->event_count; i++) {
    if (strcasecmp(counters->events[i].name, name) == 0) {
      return i;
    }
  }
  return KP_NONE;
}

static void find_ratios(kp_counters *counters) {
  for (size_t i = 0; i < sizeof known_ratios / sizeof *known_ratios; i++) {
    kp_counter_ratio ratio = {
        known_ratios[i].title,
        {place_of(counters, known_ratios[i].dividend), place_of(counters, known_ratios[i].divisor)},
        known_ratios[i].is_share};
    if (ratio.events[0] != KP_NONE && ratio.events[1] != KP_NONE &&
        counters->ratio_count < KP_MAX_COUNTERS) {
      counters->ratios[counters->ratio_count++] = ratio;
    }
  }
}

static void add_event(kp_counters *counters, const kp_schema *schema, const char *name) {
  kp_counted_event event = {
      .of_node = kp_metric_find(schema, KP_TABLE_NODES, kp_counter_metric_name(name).text),
      .of_label = kp_metric_find(schema, KP_TABLE_LABELS, kp_counter_metric_name(name).text),
      .is_time = strcasestr(name, "-clock") != NULL};
  snprintf(event.name, sizeof event.name, "%s", name);
  if (event.of_node != KP_NO_METRIC && counters->event_count < KP_MAX_COUNTERS) {
    counters->events[counters->event_count++] = event;
  }
}

kp_counters kp_counters_of(const kp_profile *profile) {
  kp_counters counters = {0};
  kp_table table = kp_table_find(&profile->schema, KP_COUNTED_EVENTS);
  kp_metric places = kp_metric_find(&profile->schema, table, KP_COUNTER_PLACE);
  for (uint64_t place = 1; place <= KP_MAX_COUNTERS; place++) {
    for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
      if (kp_get(profile, places, row) == place) {
        add_event(&counters, &profile->schema, kp_row_label(profile, table, row));
      }
    }
  }
  find_ratios(&counters);
  return counters;
}

static void note_share(double *least, double share) { *least = fmin(*least, share); }

/* A label's figure is as uncertain as the least counted node in it. Nodes with under a hundredth of
 * its time are too small to decide that. */
double *kp_counted_shares(const kp_profile *profile, const kp_counted_event *event) {
  uint32_t labels = kp_row_count(profile, KP_TABLE_LABELS);
  double *shares = kp_xcalloc(labels + 1, sizeof *shares);
  for (uint32_t row = 0; row <= labels; row++) {
    shares[row] = 1;
  }
  kp_table table = kp_table_find(&profile->schema, KP_SHARED_COUNTERS);
  kp_metric wanted = kp_metric_find(&profile->schema, table, KP_COUNTER_WANTED);
  kp_metric counted = kp_metric_find(&profile->schema, table, KP_COUNTER_COUNTED);
  for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
    if (strcmp(kp_row_label(profile, table, row), event->name) != 0) {
      continue;
    }
    double own_ns = kp_get_sum(profile, wanted, row);
    double share = kp_get_sum(profile, counted, row) / own_ns;
    for (uint32_t node = kp_row_key(profile, table, row).node;;
         node = kp_node_parent(profile, node)) {
      kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
      uint32_t label = kp_row_find(profile, KP_TABLE_LABELS, (kp_key){0, key.label, key.tag});
      bool matters = 100 * own_ns >= kp_get_sum(profile, KP_NODE_TIME, node);
      if (node == KP_ROOT) {
        note_share(&shares[labels], matters ? share : 1);
        break;
      }
      if (label != KP_NONE && matters) {
        note_share(&shares[label], share);
      }
    }
  }
  return shares;
}
