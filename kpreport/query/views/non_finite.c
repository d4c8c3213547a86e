#include "kpreport/query/views/non_finite.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"
#include "formats/model/columns.h"
#include "kpreport/base/memory.h"

bool kp_was_checked(const kp_profile *profile) {
  return kp_table_find(&profile->schema, kp_non_finite_table.name) != KP_NO_TABLE;
}

static kp_non_finite_moment moment_named(const char *name) {
  for (kp_non_finite_moment moment = 0; moment < KP_NON_FINITE_MOMENTS; moment++) {
    if (strcmp(kp_non_finite_wordings[moment].name, name) == 0) {
      return moment;
    }
  }
  return KP_NON_FINITE_BY_END;
}

static int compare_findings(const void *left, const void *right) {
  const kp_non_finite *a = left;
  const kp_non_finite *b = right;
  if (a->may_be_integer != b->may_be_integer) {
    return a->may_be_integer ? 1 : -1;
  }
  if (a->clock_us != b->clock_us) {
    return a->clock_us < b->clock_us ? -1 : 1;
  }
  if (a->rank != b->rank) {
    return a->rank < b->rank ? -1 : 1;
  }
  return strcmp(a->view, b->view);
}

static uint64_t sum_over_ranks(const kp_profile *profile, const char *name) {
  kp_metric metric = kp_metric_find(&profile->schema, KP_TABLE_RANKS, name);
  uint64_t sum = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    sum += kp_get(profile, metric, row);
  }
  return sum;
}

kp_non_finite_list kp_non_finite_of(const kp_profile *profile) {
  kp_metric columns[KP_NON_FINITE_COLUMNS];
  kp_table table = kp_find_columns(&profile->schema, &kp_non_finite_table, kp_non_finite_columns,
                                   KP_NON_FINITE_COLUMNS, columns);
  kp_non_finite_list list = {.count = kp_row_count(profile, table),
                             .checked_views = sum_over_ranks(profile, KP_CHECKED_VIEWS),
                             .scans = sum_over_ranks(profile, KP_VIEW_SCANS)};
  list.items = kp_xcalloc(list.count, sizeof *list.items);
  for (uint32_t row = 0; row < list.count; row++) {
    list.items[row] = (kp_non_finite){
        .node = kp_row_key(profile, table, row).node,
        .rank = kp_row_key(profile, table, row).tag,
        .view = kp_row_label(profile, table, row),
        .value = kp_get_text(profile, columns[KP_NON_FINITE_VALUE], row),
        .type = kp_get_text(profile, columns[KP_NON_FINITE_TYPE], row),
        .stack = kp_get_text(profile, columns[KP_NON_FINITE_STACK], row),
        .moment = moment_named(kp_get_text(profile, columns[KP_NON_FINITE_MOMENT], row)),
        .call = kp_get(profile, columns[KP_NON_FINITE_CALL], row),
        .index = kp_get(profile, columns[KP_NON_FINITE_INDEX], row),
        .count = kp_get(profile, columns[KP_NON_FINITE_COUNT], row),
        .elements = kp_get(profile, columns[KP_NON_FINITE_ELEMENTS], row),
        .clock_us = kp_get(profile, columns[KP_NON_FINITE_CLOCK], row)};
    list.items[row].may_be_integer = strcmp(list.items[row].value, KP_NAN_OR_INTEGER) == 0;
  }
  qsort(list.items, list.count, sizeof *list.items, compare_findings);
  return list;
}

/* An at sign would end the pattern, so any character stands in for it. */
char *kp_dump_setting(const kp_profile *profile, const kp_non_finite *finding) {
  char *pattern = kp_xcalloc(2 * strlen(finding->view) + 1, 1);
  char *end = pattern;
  for (const char *c = finding->view; *c; c++) {
    if (strchr("\\^$.[|()*+?{", *c)) {
      *end++ = '\\';
    }
    *end++ = (char)(*c == '@' ? '.' : *c);
  }
  char *setting = kp_xasprintf("^%s$:%s@%s:%" PRIu64, pattern, finding->type,
                               kp_node_label(profile, finding->node), finding->call);
  free(pattern);
  return setting;
}
