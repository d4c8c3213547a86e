#include "analysis/advice/memory_growth.h"

#include "analysis/line.h"
#include "analysis/run_facts.h"
#include "analysis/series/numbered_labels.h"
#include "analysis/status.h"

enum { FEWEST_ALLOCATIONS = 4, BINS_OF_A_LEVEL = 3 };

/* Memory in use at the start and the end of the steady run. */
typedef struct {
  double first; /* on the fullest rank */
  double last;
  double mean_growth;
  double ns;
  double steps;
  uint32_t rank;
  bool is_unbounded; /* it grew in each third, and by no less than a tenth of the whole */
} growth;

static const kp_stat *memory_in(const kp_run_series *series, uint32_t bin, bool of_views) {
  return of_views ? &series->totals[bin].views : &series->totals[bin].rss;
}

/* Of the bins from `first` to below `end`, the one that ends with the least memory in use. */
static uint32_t lowest_bin(const kp_run_series *series, uint32_t first, uint32_t end,
                           bool of_views) {
  uint32_t lowest = first;
  for (uint32_t bin = first + 1; bin < end; bin++) {
    bool is_lower =
        memory_in(series, bin, of_views)->max < memory_in(series, lowest, of_views)->max;
    if (series->totals[bin].wall.sum > 0 && (is_lower || series->totals[lowest].wall.sum == 0)) {
      lowest = bin;
    }
  }
  return lowest;
}

/* Each level is the lowest from its edge to the end, since what is freed again does not count. */
static growth growth_of(const kp_steady_run *run, bool of_views) {
  const kp_run_series *series = &run->steps->series;
  const kp_stat *levels[KP_THIRDS + 1];
  uint32_t bins[KP_THIRDS + 1];
  uint32_t end = run->edges[KP_THIRDS];
  for (int i = 0; i <= KP_THIRDS; i++) {
    uint32_t first = i == KP_THIRDS ? end - BINS_OF_A_LEVEL : run->edges[i];
    bins[i] = lowest_bin(series, first, end, of_views);
    levels[i] = memory_in(series, bins[i], of_views);
  }
  double from = kp_bin_start(&series->bins, bins[0] + 1);
  double to = kp_bin_start(&series->bins, bins[KP_THIRDS] + 1);
  growth found = {kp_stat_max(levels[0]),
                  kp_stat_max(levels[KP_THIRDS]),
                  kp_stat_mean(levels[KP_THIRDS], series->ranks) -
                      kp_stat_mean(levels[0], series->ranks),
                  to - from,
                  kp_steps_done_at(run->steps, to) - kp_steps_done_at(run->steps, from),
                  levels[KP_THIRDS]->max_rank,
                  .is_unbounded = true};
  double bytes = found.last - found.first;
  for (int i = 0; i < KP_THIRDS; i++) {
    found.is_unbounded &= kp_stat_max(levels[i + 1]) - kp_stat_max(levels[i]) >= bytes / 10;
  }
  found.is_unbounded &= bytes >= (of_views ? 1 : 16) * KP_MIB && bytes >= 0.05 * found.first;
  return found;
}

/* What a row of allocations has gained in the run: many are kept, or each is larger than the last.
 * A buffer of one size that each step makes and frees gains nothing. */
static double gain_of(const kp_profile *profile, uint32_t row) {
  double held = (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
  double kept = (double)kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, row);
  double made = kp_get_max(profile, KP_ALLOC_COUNT, row);
  if (kept == 0 || !(made >= FEWEST_ALLOCATIONS)) {
    return 0;
  }
  if (kept >= FEWEST_ALLOCATIONS) {
    return held;
  }
  return 2 * (held / kept - kp_get_max(profile, KP_ALLOC_BYTES, row) / made);
}

/* The Views behind the growth: one row of allocations, or many with numbered labels. */
typedef struct {
  uint32_t row; /* KP_NONE if none explains a quarter of it */
  uint32_t labels;
} growing_views;

static growing_views find_growing_views(const kp_profile *profile, double bytes) {
  uint32_t rows = kp_row_count(profile, KP_TABLE_ALLOCS);
  growing_views single = {KP_NONE, 1};
  double most = bytes / 4;
  kp_label_vote vote = {0};
  for (uint32_t row = 0; row < rows; row++) {
    if (gain_of(profile, row) > most) {
      most = gain_of(profile, row);
      single.row = row;
    }
    /* By the number of labels, which a few large Views such as "u0" and "u1" do not sway. */
    kp_vote_for_label(&vote, kp_row_label(profile, KP_TABLE_ALLOCS, row), 1);
  }
  growing_views family = {KP_NONE, 0};
  double held = 0;
  for (uint32_t row = 0; vote.label && row < rows; row++) {
    if (kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row) > 0 &&
        kp_differ_only_in_numbers(vote.label, kp_row_label(profile, KP_TABLE_ALLOCS, row))) {
      held += (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
      family.row = family.labels++ == 0 ? row : family.row;
    }
  }
  return single.row == KP_NONE && family.labels >= 3 * FEWEST_ALLOCATIONS && held > most ? family
                                                                                         : single;
}

static void name_views(kp_line *line, const kp_profile *profile, growing_views views) {
  kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, views.row);
  const char *label = kp_text(profile, key.label);
  double kept = (double)kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, views.row);
  if (views.labels > 1) {
    kp_line_add(line, " %s Views with labels like \"%s\" are kept", kp_count(views.labels).text,
                kp_mention(label).text);
  } else if (kept >= FEWEST_ALLOCATIONS) {
    kp_line_add(line, " %s Views \"%s\" are kept", kp_count(kept).text, kp_mention(label).text);
  } else {
    kp_line_add(line, " The View \"%s\" is made larger again and again", kp_mention(label).text);
  }
  kp_line_add(line, " in %s.", kp_mention(kp_text(profile, key.tag)).text);
}

static kp_line long_duration(double ns) {
  double minutes = ns / 60e9;
  kp_line text = {""};
  if (minutes < 5) {
    kp_line_add(&text, "%s", kp_duration(ns).text);
  } else if (minutes < 120) {
    kp_line_add(&text, "%s minutes", kp_count(round(minutes)).text);
  } else {
    kp_line_add(&text, "%s hours", kp_count(minutes / 60).text);
  }
  return text;
}

/* Says when the host would be full, if the ranks on it go on growing like this. */
static void add_outlook(kp_line *line, const kp_steady_run *run, growth grown) {
  const kp_profile *profile = run->adviser->profile;
  uint32_t row = kp_rank_row(profile, grown.rank);
  double limit = row == KP_NONE ? 0 : kp_get_figure(profile, KP_RANK_MEMORY_LIMIT, row);
  if (!(limit > 0)) {
    return;
  }
  double neighbours = 0;
  for (uint32_t other = 0; other < kp_row_count(profile, KP_TABLE_RANKS); other++) {
    neighbours += kp_row_key(profile, KP_TABLE_RANKS, other).label ==
                  kp_row_key(profile, KP_TABLE_RANKS, row).label;
  }
  const kp_stat *rss = &run->steps->series.totals[run->edges[KP_THIRDS] - 1].rss;
  double used =
      fmax(fmax(kp_stat_max(rss), grown.last), neighbours * kp_stat_mean(rss, run->adviser->ranks));
  double rate = fmax(grown.last - grown.first, neighbours * grown.mean_growth) / grown.ns;
  double ns = fmax(limit - used, 0) / rate;
  kp_line_add(
      line, " At this rate its host would reach the limit of %s after about %s more, or %s steps.",
      kp_size(limit).text, long_duration(ns).text,
      kp_count(round(ns / grown.ns * grown.steps)).text);
}

void kp_advise_memory_growth(const kp_steady_run *run) {
  kp_adviser *adviser = run->adviser;
  const kp_profile *profile = adviser->profile;
  growth views = growth_of(run, true);
  growth resident = growth_of(run, false);
  /* Pages of a View become resident when they are first used, and that has an end. */
  bool may_be_first_use =
      resident.first < views.first && resident.last - resident.first <= views.first;
  if (!views.is_unbounded && (!resident.is_unbounded || may_be_first_use)) {
    return;
  }
  growth grown = views.is_unbounded ? views : resident;
  double bytes = grown.last - grown.first;
  growing_views culprit = find_growing_views(profile, bytes);
  uint32_t row = views.is_unbounded ? culprit.row : KP_NONE;
  kp_finding finding = {
      .code = "memory-growth",
      .node = KP_ROOT,
      .subject = views.is_unbounded ? "Views" : "resident memory",
      .remedy = views.is_unbounded ? "Free or reuse what each step allocates. A View lives on as "
                                     "long as any copy of it does, as in a std::vector."
                                   : "Look for a container or a buffer that grows in each step, "
                                     "for example with heaptrack."};
  kp_line line = {""};
  kp_line_add(&line, "%s by %s a step, from %s to %s on rank %u.",
              views.is_unbounded ? "Views grow" : "Memory outside Views grows",
              kp_size(bytes / grown.steps).text, kp_size(grown.first).text,
              kp_size(grown.last).text, grown.rank);
  bool is_on_host = !views.is_unbounded || resident.is_unbounded;
  if (row != KP_NONE) {
    kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
    finding.node = key.node;
    finding.subject = kp_text(profile, key.label);
    finding.site = kp_get_text(profile, KP_ALLOC_SITE, row);
    is_on_host = kp_space_is_host(kp_text(profile, key.tag));
    name_views(&line, profile, culprit);
  }
  if (is_on_host) {
    add_outlook(&line, run, grown);
  }
  kp_add_finding(adviser, finding, "%s", line.text);
}
