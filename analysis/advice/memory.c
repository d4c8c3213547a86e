/* allocation-churn and never-freed. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/run_facts.h"
#include "analysis/status.h"

#define NORMAL_RATE (5000 / KP_S)
#define SHORTEST_RUN (0.5 * KP_S) /* in a shorter one, a rate says little */
enum { REPEATS = 20 };

static kp_key alloc_key(const kp_adviser *adviser, uint32_t row) {
  return kp_row_key(adviser->profile, KP_TABLE_ALLOCS, row);
}

/* Tallies by View, and keeps the row of its heaviest path for the site. */
static kp_tally *tally_view(kp_adviser *adviser, uint32_t row, double weight) {
  kp_key key = alloc_key(adviser, row);
  kp_tally *tally = kp_tally_add(adviser, key.label, key.node, weight);
  if (tally->node == key.node && tally->heaviest == weight) {
    tally->allocation = row;
  }
  return tally;
}

static kp_finding finding_on_view(const kp_adviser *adviser, const kp_tally *tally,
                                  const char *code, const char *remedy) {
  return (kp_finding){.code = code,
                      .node = tally->node,
                      .site = kp_get_text(adviser->profile, KP_ALLOC_SITE, tally->allocation),
                      .subject = kp_text(adviser->profile, tally->label),
                      .remedy = remedy};
}

/* Many Views of one name that are in use together are not one View made over and over. */
static bool is_remade(const kp_adviser *adviser, uint32_t row) {
  double together = fmax((double)kp_get(adviser->profile, KP_ALLOC_AT_PEAK_COUNT, row),
                         kp_mean_of(adviser, KP_ALLOC_LIVE_COUNT, row));
  return kp_mean_of(adviser, KP_ALLOC_COUNT, row) >= 4 * together &&
         strcmp(kp_row_label(adviser->profile, KP_TABLE_ALLOCS, row), KP_OTHER_LABEL) != 0;
}

static void add_initialisation(kp_adviser *adviser) {
  for (uint32_t position = 1; position < adviser->tree.count; position++) {
    uint32_t node = adviser->tree.order[position];
    size_t length = 0;
    const char *view = kp_view_of_kernel(kp_node_label(adviser->profile, node), &length);
    if (!view || adviser->tree.nodes[node].other_threads) {
      continue;
    }
    kp_tally *tally = kp_tally_find(
        adviser, kp_strings_find(&adviser->profile->strings, kp_string_key(view, length)));
    if (tally) {
      tally->time += fmax(kp_mean_of(adviser, KP_NODE_TIME, node), kp_device_time(adviser, node));
    }
  }
}

/* No hook brackets the allocator, so its time is a part of the self time of the nodes that call it.
 * This takes as much of that as allocating and freeing can account for. */
static double allocator_time(kp_adviser *adviser, uint32_t label) {
  double main_thread = 0;
  double other_threads = 0;
  for (uint32_t row = 0; row < kp_row_count(adviser->profile, KP_TABLE_ALLOCS); row++) {
    kp_key key = alloc_key(adviser, row);
    if (key.label != label || !is_remade(adviser, row)) {
      continue;
    }
    double each = kp_space_is_host(kp_text(adviser->profile, key.tag)) ? 3 * KP_US : 100 * KP_US;
    double limit = round(kp_mean_of(adviser, KP_ALLOC_COUNT, row) * each +
                         kp_mean_of(adviser, KP_ALLOC_BYTES, row) / KP_MIB * 50 * KP_US);
    if (adviser->tree.nodes[key.node].other_threads) {
      other_threads += limit;
    } else {
      main_thread += kp_explain(adviser, key.node, limit);
      /* A slow allocator takes several times that, so what is left is not known to be serial work.
       */
      kp_explain(adviser, key.node, 9 * limit);
    }
  }
  return main_thread > 0 ? main_thread : other_threads;
}

static void report_churn(kp_adviser *adviser, const kp_tally *view) {
  bool in_kernel = kp_kind_is_kernel(kp_node_kind(adviser->profile, view->node));
  kp_finding finding = finding_on_view(
      adviser, view, "allocation-churn",
      in_kernel ? "Allocate it once before the kernel, or use the team's scratch memory."
                : "Allocate it once outside the loop and reuse it, growing it only when needed.");
  double allocator = allocator_time(adviser, view->label);
  finding.cost_ns = fmin(view->time + allocator, adviser->wall);
  kp_add_finding(adviser, finding,
                 "View \"%s\" (%s) is allocated %s times%s, or %s times a second. Initialising it "
                 "takes %s, and allocating it takes up to %s.",
                 kp_mention(finding.subject).text, kp_size(view->bytes / view->calls).text,
                 kp_count(view->calls).text, in_kernel ? " inside a kernel" : "",
                 kp_count(round(view->calls / adviser->wall * KP_S)).text,
                 kp_duration(view->time).text, kp_duration(finding.cost_ns - view->time).text);
}

void kp_advise_churn(kp_adviser *adviser) {
  for (uint32_t row = 0; row < kp_row_count(adviser->profile, KP_TABLE_ALLOCS); row++) {
    if (is_remade(adviser, row)) {
      double count = kp_mean_of(adviser, KP_ALLOC_COUNT, row);
      kp_tally *view = tally_view(adviser, row, count);
      view->calls += count;
      view->bytes += kp_mean_of(adviser, KP_ALLOC_BYTES, row);
    }
  }
  add_initialisation(adviser);
  kp_tally *end = adviser->tallies + adviser->tally_count;
  double total = 0;
  for (const kp_tally *view = adviser->tallies; view < end; view++) {
    if (view->calls >= REPEATS) {
      total += view->calls;
    }
  }
  bool frequent = total > NORMAL_RATE * fmax(adviser->wall, SHORTEST_RUN);
  for (kp_tally *view = adviser->tallies; view < end; view++) {
    bool churns = (frequent && view->calls >= 0.1 * total) ||
                  (view->calls >= REPEATS && kp_matters(adviser, view->time, 0.1));
    view->weight = churns ? view->time + view->calls * KP_US : 0;
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    report_churn(adviser, &adviser->tallies[i]);
  }
}

static double peak_of(const kp_adviser *adviser, uint32_t space) {
  uint32_t row = kp_row_find(adviser->profile, KP_TABLE_SPACES, (kp_key){0, 0, space});
  return row == KP_NONE ? NAN : kp_mean_of(adviser, KP_SPACE_PEAK, row);
}

void kp_advise_leaks(kp_adviser *adviser) {
  const kp_profile *profile = adviser->profile;
  if (!kp_live_is_never_freed(profile)) {
    return;
  }
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_ALLOCS); row++) {
    double live = kp_mean_of(adviser, KP_ALLOC_LIVE_BYTES, row);
    if (live > 0 && !kp_is_kokkos_scratch(kp_row_label(profile, KP_TABLE_ALLOCS, row))) {
      tally_view(adviser, row, live)->calls += kp_mean_of(adviser, KP_ALLOC_LIVE_COUNT, row);
    }
  }
  for (uint32_t i = 0, count = kp_heaviest_tallies(adviser); i < count; i++) {
    const kp_tally *view = &adviser->tallies[i];
    uint32_t space = alloc_key(adviser, view->allocation).tag;
    if (view->weight >= fmin(KP_MIB, 0.01 * peak_of(adviser, space))) {
      kp_finding finding = finding_on_view(
          adviser, view, "never-freed",
          "Free it, or let the last View that refers to it go out of scope, before Kokkos ends.");
      kp_add_finding(adviser, finding,
                     "\"%s\" in %s memory is never freed: %s in %s allocation%s%s.",
                     kp_mention(finding.subject).text, kp_mention(kp_text(profile, space)).text,
                     kp_size(view->weight).text, kp_count(view->calls).text,
                     view->calls == 1 ? "" : "s", adviser->ranks > 1 ? " on the average rank" : "");
    }
  }
}
