#include "kpreport/query/views/calling_lines.h"

#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/query/views/site_weights.h"

static int by_label_and_site(const void *left, const void *right, void *context) {
  const kp_profile *profile = context;
  const kp_node_line *a = left;
  const kp_node_line *b = right;
  int order = kp_compare_names(kp_node_label(profile, a->node), kp_node_kind(profile, a->node),
                               kp_node_label(profile, b->node), kp_node_kind(profile, b->node));
  return order != 0 ? order : kp_compare_sites(&a->site, &b->site);
}

static int by_cost(const void *left, const void *right, void *profile) {
  KP_ORDER_BY(((const kp_node_line *)right)->time.sum, ((const kp_node_line *)left)->time.sum)
  return by_label_and_site(left, right, profile);
}

kp_node_lines kp_label_lines_of(const kp_profile *profile, kp_sites *sites) {
  kp_node_lines lines = kp_node_lines_of(profile, sites);
  uint32_t ranks = profile->head.ranks;
  qsort_r(lines.items, lines.count, sizeof *lines.items, by_label_and_site, (void *)profile);
  uint32_t count = 0;
  for (uint32_t i = 0; i < lines.count; i++) {
    kp_node_line line = lines.items[i];
    if (count == 0 || by_label_and_site(&lines.items[count - 1], &line, (void *)profile) != 0) {
      lines.items[count++] = line;
      continue;
    }
    kp_node_line *sum = &lines.items[count - 1];
    sum->calls = kp_stat_add(sum->calls, line.calls, ranks);
    sum->time = kp_stat_add(sum->time, line.time, ranks);
    sum->wait = kp_stat_add(sum->wait, line.wait, ranks);
    sum->wait_error = kp_stat_add(sum->wait_error, line.wait_error, ranks);
    sum->open_ns += line.open_ns;
    sum->is_estimated |= line.is_estimated;
  }
  lines.count = count;
  qsort_r(lines.items, lines.count, sizeof *lines.items, by_cost, (void *)profile);
  return lines;
}
