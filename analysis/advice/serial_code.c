#include "analysis/advice/serial_code.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/line.h"

enum { NAME_WIDTH = 60 };

/* What the samples, or else the gaps, show of the code. */
typedef struct {
  kp_code_sums sums;
  kp_code_part function; /* the hottest */
  kp_code_part line;     /* its hottest */
  kp_code_part library;  /* that it spends most in */
  double in_system;      /* where its callers are hidden */
  uint32_t gap;          /* the longest row of the gaps, or KP_NONE */
} code_facts;

static uint32_t longest_gap(const kp_adviser *adviser, const bool *nodes) {
  const kp_sample_tables *tables = &adviser->sampled.tables;
  uint32_t longest = KP_NONE;
  double most = 0;
  for (uint32_t row = 0; row < kp_row_count(adviser->profile, tables->gaps); row++) {
    double time = kp_mean_of(adviser, tables->gap_time, row);
    if (nodes[kp_row_key(adviser->profile, tables->gaps, row).node] && time > most) {
      longest = row;
      most = time;
    }
  }
  return longest;
}

/* The part of the scope's time whose stacks have one of the words beneath the charged frame. */
static double time_in(const kp_adviser *adviser, kp_code_scope scope, const char *const *words) {
  double time = 0;
  for (uint32_t i = 0; i < adviser->sampled.count; i++) {
    const kp_stretch *stretch = &adviser->sampled.items[i];
    if (kp_in_scope(adviser, scope, i) && kp_stack_calls_any(&stretch->stack, words)) {
      time += stretch->cpu + stretch->blocked;
    }
  }
  return time;
}

static code_facts look_at(kp_adviser *adviser, const kp_serial_code *code) {
  kp_code_scope scope = code->scope;
  code_facts facts = {.sums = kp_sum_code(adviser, scope),
                      .function = kp_largest_part(adviser, scope, KP_BY_FUNCTION),
                      .in_system =
                          time_in(adviser, scope, (const char *[]){KP_SYSTEM_FUNCTION, NULL}),
                      .gap = adviser->symbols ? longest_gap(adviser, scope.nodes) : KP_NONE};
  /* A function with a small part of a region says nothing about the rest. */
  if (!scope.function && facts.function.time < 0.1 * code->time) {
    facts.function = (kp_code_part){0};
  }
  if (facts.function.site) {
    kp_code_scope hottest = {scope.nodes, facts.function.site->function, .charged_only = true};
    facts.line = kp_largest_part(adviser, hottest, KP_BY_LINE);
    facts.library = kp_largest_part(adviser, hottest, KP_BY_LIBRARY);
  }
  if (facts.library.time < 0.5 * facts.function.time) {
    facts.library = (kp_code_part){0};
  }
  return facts;
}

static const char *remedy_for(const kp_adviser *adviser, const kp_serial_code *code,
                              const code_facts *facts) {
  static const struct {
    const char *words[8];
    const char *remedy;
  } by_library[] = {
      {{"KokkosSparse::", "kokkoskernels"},
       "Kokkos Kernels runs this as a plain loop, as it does with sparse products on the Serial "
       "back end. Use more ranks or a parallel back end, or fewer such calls."},
      {{"printf", "scanf", "strto", "std::ostream", "std::istream", "std::num_"},
       "Converting numbers to and from text is slow: write less often, write less, or use a binary "
       "format."},
      {{"Impl::SharedAllocation", "Space::allocate", "Space::deallocate"},
       "The time goes into allocating and freeing Views. Make them once, and reuse them."},
      {{"malloc", "operator new", "operator delete", "_int_free", "cfree"},
       "The time goes into allocating and freeing memory. Allocate it once, and reuse it."},
      {{KP_SYSTEM_FUNCTION},
       "Look for reading, writing and the first use of new memory. Where "
       "kernel.perf_event_paranoid is 1 or less, kpmpi names the functions that do it."}};
  const kp_code_sums *sums = &facts->sums;
  if (sums->blocked > 0.5 * code->time) {
    return sums->read_bytes + sums->written_bytes >= KP_MIB
               ? "Read and write less or less often, or let another thread do it while kernels run."
               : "Remove the sleep, or find the lock, file or thread that it waits for.";
  }
  for (size_t i = 0; i < sizeof by_library / sizeof *by_library; i++) {
    if (time_in(adviser, code->scope, by_library[i].words) >= 0.5 * code->time) {
      return by_library[i].remedy;
    }
  }
  if (facts->function.site) {
    return "Turn its loops into kernels, or call it less often. kpreport functions lists its "
           "lines.";
  }
  if (adviser->sampled.period_ns > 0 && !adviser->symbols) {
    return "kpreport advise names the function and line, and kpreport functions lists them all.";
  }
  return "If that time is in your own loops, turn them into kernels.";
}

static void describe_whole(kp_line *line, const kp_adviser *adviser, const kp_serial_code *code) {
  kp_figure time = kp_duration(code->time);
  kp_figure share = kp_share_of_run(adviser, code->time);
  if (code->scope.function) {
    kp_line_add(line, "Function %s", kp_function_shown(code->scope.function, NAME_WIDTH).text);
  } else if (code->node == KP_ROOT) {
    kp_line_add(line, "The top level");
  } else {
    kp_line_add(line, "Region \"%s\"",
                kp_mention(kp_node_label(adviser->profile, code->node)).text);
  }
  kp_line_add(line, " spends %s, %s of the run, outside kernels and MPI calls.", time.text,
              share.text);
}

static void describe_function(kp_line *line, const kp_serial_code *code, const code_facts *facts) {
  const kp_site *hottest = facts->line.site;
  if (hottest->file && facts->line.time >= 0.95 * code->time) {
    kp_line_add(line, " Nearly all of that is at %s", kp_name_of_site(hottest).text);
    if (hottest->function != code->scope.function) {
      kp_line_add(line, " in %s", kp_function_shown(hottest->function, NAME_WIDTH).text);
    }
    if (facts->library.site && facts->library.time >= 0.9 * code->time) {
      kp_line_add(line, ", which calls %s",
                  kp_function_shown(facts->library.site->function, NAME_WIDTH).text);
    }
    kp_line_add(line, ".");
    return;
  }
  if (hottest->function != code->scope.function) {
    kp_line_add(line, " Of that, %s is in %s.", kp_duration(facts->function.time).text,
                kp_function_shown(hottest->function, NAME_WIDTH).text);
  }
  if (hottest->file) {
    kp_line_add(line, " Its hottest line is %s, with %s.", kp_name_of_site(hottest).text,
                kp_duration(facts->line.time).text);
  }
  if (facts->library.site) {
    kp_line_add(line, " It spends %s in %s.", kp_duration(facts->library.time).text,
                kp_function_shown(facts->library.site->function, NAME_WIDTH).text);
  }
}

static void describe_system_use(kp_line *line, const char *what, double time,
                                const kp_code_sums *sums) {
  kp_line_add(line, " It %s for %s", what, kp_duration(time).text);
  if (sums->read_bytes + sums->written_bytes > 0) {
    kp_line_add(line, ", reads %s and writes %s", kp_size(sums->read_bytes).text,
                kp_size(sums->written_bytes).text);
  }
  kp_line_add(line, ".");
}

static void describe_gap(kp_line *line, const kp_adviser *adviser, uint32_t row, double whole) {
  const kp_sample_tables *tables = &adviser->sampled.tables;
  kp_line_add(line, " Of that, %s lies %s.",
              kp_duration(fmin(kp_mean_of(adviser, tables->gap_time, row), whole)).text,
              kp_name_of_gap(adviser->profile, adviser->symbols, row).text);
}

/* The place of the finding on an imbalance that the same code causes, or the count of findings. */
static size_t same_cause(const kp_adviser *adviser, const kp_serial_code *code,
                         const char *function) {
  const kp_findings *findings = adviser->findings;
  for (size_t place = 0; place < findings->count; place++) {
    const kp_finding *other = &findings->items[place];
    bool is_same = other->node == code->node && !code->scope.function;
    if (other->function && function) {
      is_same |= other->function == function || other->function == code->scope.function;
    }
    if (strstr(other->code, "imbalance") && is_same) {
      return place;
    }
  }
  return findings->count;
}

/* The code is a smaller part of a finding on imbalance, which keeps its total. */
static void add_to_imbalance(kp_adviser *adviser, size_t place, double cost) {
  kp_finding other = adviser->findings->items[place];
  kp_add_finding(adviser, other, "%s It runs outside kernels, for %s on the average rank.",
                 other.evidence, kp_duration(cost).text);
  kp_remove_finding(adviser->findings, place);
}

/* Takes over the finding on imbalance, and returns its cost. */
static double absorb_imbalance(kp_adviser *adviser, size_t place, kp_line *evidence) {
  const kp_finding *other = &adviser->findings->items[place];
  double cost = other->cost_ns;
  const char *rank = strrchr(other->subject, ' ');
  kp_line_add(evidence, " Ranks also wait %s%s in MPI because it takes longer ",
              other->may_save_more ? "at least " : "", kp_duration(cost).text);
  if (strcmp(other->code, "imbalance") == 0 && rank) {
    kp_line_add(evidence, "on rank%s.", rank);
  } else {
    kp_line_add(evidence, "on one rank or another.");
  }
  kp_remove_finding(adviser->findings, place);
  return cost;
}

/* Adds the finding with the time in MPI that the same code costs, each second of it once. */
static void add_with_waiting(kp_adviser *adviser, const kp_serial_code *code, kp_finding finding,
                             kp_line *evidence) {
  size_t place = same_cause(adviser, code, finding.function);
  double waiting = 0;
  if (place < adviser->findings->count) {
    if (3 * adviser->findings->items[place].cost_ns >= finding.cost_ns) {
      add_to_imbalance(adviser, place, finding.cost_ns);
      return;
    }
    finding.may_save_more = adviser->findings->items[place].may_save_more;
    waiting = absorb_imbalance(adviser, place, evidence);
  }
  double more = fmin(code->in_mpi - waiting, kp_unexplained_waiting(adviser));
  if (more >= 0.01 * adviser->wall) {
    kp_line_add(evidence, " Its MPI calls take another %s.", kp_duration(more).text);
    kp_explain_waiting(adviser, more);
    waiting += more;
  }
  finding.cost_ns += waiting;
  kp_add_finding(adviser, finding, "%s", evidence->text);
}

void kp_report_serial_code(kp_adviser *adviser, const kp_serial_code *code) {
  code_facts facts = look_at(adviser, code);
  kp_finding finding = {.code = "outside-kernels",
                        .node = code->node,
                        .cost_ns = code->cost,
                        .subject = code->node == KP_ROOT ? "the top level" : NULL,
                        .remedy = code->remedy ? code->remedy : remedy_for(adviser, code, &facts)};
  kp_line evidence = {""};
  char *site = NULL;
  describe_whole(&evidence, adviser, code);
  if (facts.line.site) {
    describe_function(&evidence, code, &facts);
    finding.function = facts.line.site->function;
    finding.site = site = kp_site_as_backtrace(facts.line.site);
    adviser->failed |= !site;
  } else if (facts.gap != KP_NONE) {
    describe_gap(&evidence, adviser, facts.gap, code->time);
    finding.site = kp_row_label(adviser->profile, adviser->sampled.tables.gaps, facts.gap);
  }
  if (facts.sums.blocked >= 0.1 * code->time) {
    describe_system_use(&evidence, "is blocked", facts.sums.blocked, &facts.sums);
  } else if (facts.in_system >= 0.1 * code->time) {
    describe_system_use(&evidence, "runs in the operating system", facts.in_system, &facts.sums);
  }
  if (adviser->contention_found || adviser->oversubscribed) {
    kp_line_add(&evidence, " Its time without a core is not counted.");
  }
  if (code->scope.function) {
    bool is_most = facts.function.time >= 0.5 * code->time;
    finding.subject = is_most ? finding.function : code->scope.function;
  }
  add_with_waiting(adviser, code, finding, &evidence);
  free(site);
}
