#include "kpreport/query/views/functions.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/series/window.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/sampled_rows.h"
#include "kpreport/query/views/site_weights.h"

/* One function on the stack of one row of the samples. */
typedef struct {
  kp_site site;
  const char *library;
  uint32_t row;
  bool is_charged;
  bool is_outside;
} sighting;

typedef struct {
  const kp_profile *profile;
  kp_sample_tables tables;
  kp_sites *sites;
  bool by_line;
  sighting *items;
  size_t count;
} sighting_list;

static void add_sighting(sighting_list *list, sighting item) {
  list->items = kp_xgrow(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = item;
}

static void add_stack(sighting_list *list, uint32_t row, bool is_outside) {
  kp_stack stack =
      kp_sites_stack(list->sites, kp_row_label(list->profile, list->tables.samples, row));
  kp_site charged = kp_site_to_show(&stack);
  bool has_library = stack.beneath && stack.charged < stack.count;
  add_sighting(list, (sighting){charged, has_library ? stack.beneath->site.function : NULL, row,
                                true, is_outside});
  for (uint32_t frame = 0; frame < stack.count && !list->by_line; frame++) {
    const kp_site *site = &stack.frames[frame].site;
    /* A recursive function counts once. */
    if (kp_frame_is_shown(&stack, frame) && site->function != charged.function &&
        kp_stack_find(&stack, site->function) == frame) {
      add_sighting(list, (sighting){.site = *site, .row = row});
    }
  }
}

/* Equal names have equal addresses, and the groups are put in a lasting order afterwards. */
static int by_group(const void *left, const void *right, void *by_line) {
  const kp_site *a = &((const sighting *)left)->site;
  const kp_site *b = &((const sighting *)right)->site;
  KP_ORDER_BY((uintptr_t)a->function, (uintptr_t)b->function)
  return *(const bool *)by_line ? kp_compare_sites(a, b) : 0;
}

typedef struct {
  kp_sample_sum time;
  kp_sample_sum off_cpu;
} cpu_sum;

static void add_cpu(cpu_sum *sum, const sighting_list *list, uint32_t row) {
  kp_sample_sum_add(&sum->time, list->profile, list->tables.time, row);
  kp_sample_sum_add(&sum->off_cpu, list->profile, list->tables.core_wait, row);
  kp_sample_sum_add(&sum->off_cpu, list->profile, list->tables.blocked, row);
}

static kp_stat cpu_stat(cpu_sum sum, const kp_profile *profile) {
  for (int rank = 0; rank < KP_MAX_RANKS_SAMPLED_APART; rank++) {
    uint64_t off = sum.off_cpu.of_rank[rank];
    sum.time.of_rank[rank] -= off < sum.time.of_rank[rank] ? off : sum.time.of_rank[rank];
  }
  sum.time.joined = kp_stat_subtract(sum.time.joined, sum.off_cpu.joined, profile->head.ranks);
  return kp_sample_sum_stat(&sum.time, profile);
}

static kp_stat charged_sum(const sighting_list *list, kp_metric metric, const sighting *first,
                           const sighting *end) {
  kp_sample_sum sum = {0};
  for (const sighting *at = first; at < end; at++) {
    if (at->is_charged) {
      kp_sample_sum_add(&sum, list->profile, metric, at->row);
    }
  }
  return kp_sample_sum_stat(&sum, list->profile);
}

static void sum_times(kp_function *function, const sighting_list *list, const sighting *first,
                      const sighting *end) {
  cpu_sum self = {0};
  cpu_sum total = {0};
  cpu_sum outside = {0};
  for (const sighting *at = first; at < end; at++) {
    add_cpu(&total, list, at->row);
    if (at->is_charged) {
      add_cpu(&self, list, at->row);
    }
    if (at->is_outside) {
      add_cpu(&outside, list, at->row);
    }
  }
  function->self = cpu_stat(self, list->profile);
  function->off_cpu = kp_sample_sum_stat(&self.off_cpu, list->profile);
  function->total = cpu_stat(total, list->profile);
  function->outside = cpu_stat(outside, list->profile);
  function->system = charged_sum(list, list->tables.system, first, end);
  function->core_wait = charged_sum(list, list->tables.core_wait, first, end);
  function->blocked = charged_sum(list, list->tables.blocked, first, end);
  function->workers = charged_sum(list, list->tables.workers, first, end);
  function->read_bytes = charged_sum(list, list->tables.read_bytes, first, end);
  function->written_bytes = charged_sum(list, list->tables.written_bytes, first, end);
}

static void find_hottest(kp_function *function, const sighting_list *list, const sighting *first,
                         const sighting *end) {
  const kp_profile *profile = list->profile;
  kp_site_weights own_lines = {0};
  kp_site_weights calling_lines = {0};
  kp_site_weights libraries = {0};
  kp_site_weights labels = {0};
  double charged = 0;
  for (const sighting *at = first; at < end; at++) {
    double time = round(kp_get_mean(profile, list->tables.time, at->row));
    kp_weigh_site(at->is_charged ? &own_lines : &calling_lines, at->site, time);
    if (at->is_charged) {
      uint32_t node = kp_row_key(profile, list->tables.samples, at->row).node;
      kp_weigh_site(&labels, (kp_site){.function = kp_node_label(profile, node)}, time);
      charged += time;
    }
    if (at->library) {
      kp_weigh_site(&libraries, (kp_site){.function = at->library}, time);
    }
  }
  kp_site own = kp_take_heaviest_site(&own_lines).site;
  kp_site calling = kp_take_heaviest_site(&calling_lines).site;
  kp_weighed_site library = kp_take_heaviest_site(&libraries);
  function->site = own.function ? own : calling;
  function->library = library.weight > 0.5 * charged ? library.site.function : NULL;
  function->label = kp_take_heaviest_site(&labels).site.function;
}

/* In a large job, sums of rows have lost their spread over the ranks. The ranks have summed their
 * samples by compiled function too, which gives it back wherever that is the same time. */
static void adopt_spread(kp_stat *stat, kp_stat compiled) {
  double ratio = (double)stat->sum / (double)compiled.sum;
  if (stat->unknown == KP_UNKNOWN_SPREAD && !compiled.unknown && fabs(ratio - 1) <= 0.02) {
    kp_u128 sum = stat->sum;
    *stat = kp_scaled_stat(compiled, ratio);
    stat->sum = sum;
  }
}

static int by_name(const void *left, const void *right) {
  KP_ORDER_BY((uintptr_t)((const kp_function *)left)->site.function,
              (uintptr_t)((const kp_function *)right)->site.function)
  return 0;
}

static void adopt_spreads(kp_functions *functions, const sighting_list *list) {
  const kp_sample_tables *tables = &list->tables;
  for (uint32_t row = 0; row < kp_row_count(list->profile, tables->compiled); row++) {
    kp_stack stack =
        kp_sites_stack(list->sites, kp_row_label(list->profile, tables->compiled, row));
    if (stack.count == 0) {
      continue;
    }
    kp_function wanted = {.site = stack.frames[stack.count - 1].site};
    kp_function *found =
        bsearch(&wanted, functions->items, functions->count, sizeof wanted, by_name);
    const kp_metric metrics[] = {tables->compiled_self, tables->compiled_total};
    for (size_t i = 0; found && i < sizeof metrics / sizeof *metrics; i++) {
      kp_stat compiled = kp_get_stat(list->profile, metrics[i], row);
      adopt_spread(&found->self, compiled);
      adopt_spread(&found->total, compiled);
      adopt_spread(&found->outside, compiled);
    }
  }
}

static int by_time_on_cpu(const void *left, const void *right) {
  const kp_function *a = left;
  const kp_function *b = right;
  KP_ORDER_BY(b->self.sum, a->self.sum)
  KP_ORDER_BY(b->total.sum, a->total.sum)
  return kp_compare_sites(&a->site, &b->site);
}

static kp_functions sum_samples(const kp_profile *profile, kp_sites *sites, unsigned places,
                                bool by_line) {
  sighting_list list = {profile, kp_sample_tables_of(&profile->schema), sites, .by_line = by_line};
  for (uint32_t row = 0; row < kp_row_count(profile, list.tables.samples); row++) {
    kp_place place = kp_place_of(profile, kp_row_key(profile, list.tables.samples, row).node);
    if (places & 1U << place) {
      add_stack(&list, row, place == KP_OUTSIDE_KERNELS);
    }
  }
  kp_functions functions = {0};
  if (list.count == 0) {
    return functions;
  }
  qsort_r(list.items, list.count, sizeof *list.items, by_group, &by_line);
  const sighting *last = list.items + list.count;
  for (const sighting *first = list.items, *end = first; first < last; first = end) {
    while (end < last && by_group(first, end, &by_line) == 0) {
      end++;
    }
    kp_function function = {0};
    sum_times(&function, &list, first, end);
    find_hottest(&function, &list, first, end);
    functions.items = kp_xgrow(functions.items, functions.count, sizeof function);
    functions.items[functions.count++] = function;
  }
  if (!by_line) {
    adopt_spreads(&functions, &list);
  }
  free(list.items);
  qsort(functions.items, functions.count, sizeof *functions.items, by_time_on_cpu);
  return functions;
}

kp_functions kp_functions_of(const kp_profile *profile, kp_sites *sites, unsigned places) {
  return sum_samples(profile, sites, places, false);
}

kp_functions kp_hot_lines_of(const kp_profile *profile, kp_sites *sites, unsigned places) {
  return sum_samples(profile, sites, places, true);
}

static int by_time_off_cpu(const void *left, const void *right) {
  const kp_function *a = left;
  const kp_function *b = right;
  KP_ORDER_BY(b->off_cpu.sum, a->off_cpu.sum)
  return kp_compare_sites(&a->site, &b->site);
}

void kp_sort_by_time_off_cpu(kp_functions *functions) {
  if (functions->count > 0) {
    qsort(functions->items, functions->count, sizeof *functions->items, by_time_off_cpu);
  }
}

const char *kp_why_no_samples(const kp_profile *profile) {
  kp_sample_tables tables = kp_sample_tables_of(&profile->schema);
  if (kp_row_count(profile, tables.samples) > 0) {
    return NULL;
  }
  if (kp_window_facts_of(profile).to > 0) {
    return "Samples cover the whole run, so a part of it has none. Leave out --from, --to and "
           "--steady to see them.";
  }
  if (kp_sample_period_ns(profile) > 0) {
    return "This run has no samples: it was too short, or all of them were filtered out.";
  }
  if (kp_run_has_flag(profile, KP_RUN_SECCOMP)) {
    return "This run has no samples, since it ran under a seccomp filter, which might have killed "
           "it for using perf_event. If the filter allows that, set KPMPI_SAMPLE=100.";
  }
  if (kp_row_count(profile, tables.gaps) > 0) {
    return "This run has no samples, since perf_event could not be used. Time outside kernels is "
           "named by the lines between which it lies.";
  }
  return "This run has no samples: it was recorded with KPMPI_SAMPLE=0, without perf_event, or by "
         "a tool that takes none.";
}
