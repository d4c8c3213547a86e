#include <math.h>

#include "kpreport/query/compare/noise.h"
#include "kpreport/render/compare/report.h"

const char *kp_status_name(kp_status status) {
  static const char *const names[] = {"regressed", "noisy",   "note",     "improved",
                                      "added",     "removed", "unchanged"};
  return names[status];
}

const char *kp_status_heading(kp_status status) {
  static const char *const headings[] = {"Regressed", "Unsettled", "Notes, which do not fail",
                                         "Improved",  "Added",     "Removed",
                                         "Unchanged"};
  return headings[status];
}

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

kp_line kp_verdict_line(const kp_comparison *comparison) {
  size_t regressed = comparison->status_counts[KP_REGRESSED];
  size_t noisy = comparison->status_counts[KP_NOISY];
  kp_line line = {""};
  if (regressed) {
    kp_line_add(&line, "FAIL: %zu regression%s", regressed, plural(regressed));
    if (noisy) {
      kp_line_add(&line, ", %zu figure%s unsettled", noisy, plural(noisy));
    }
  } else if (noisy) {
    kp_line_add(&line, "UNSETTLED: these runs cannot tell whether %zu figure%s regressed", noisy,
                plural(noisy));
  } else {
    kp_line_add(&line, "PASS: no regression");
  }
  return line;
}

static void add_levels(kp_line *line, const kp_measure_info *measure, kp_levels levels) {

  kp_line_add(line, "%s -> %s", kp_measure_figure(measure, levels.base).text,
              kp_measure_figure(measure, levels.new).text);
  if (levels.base > 0 && !isnan(levels.new)) {
    kp_line_add(line, " (%s)", kp_change_figure(levels.base, levels.new).text);
  }
}

kp_line kp_setting_line(const kp_comparison *comparison) {
  const size_t *counts = comparison->run_counts;
  uint32_t ranks = comparison->runs[counts[KP_BASE]].ranks;
  kp_line line = {""};
  kp_line_add(&line, "%zu base run%s against %zu new run%s", counts[KP_BASE],
              plural(counts[KP_BASE]), counts[KP_NEW], plural(counts[KP_NEW]));
  if (ranks) {
    kp_line_add(&line, " of %u rank%s", ranks, plural(ranks));
  }
  kp_line_add(&line, ", threshold %g%%. Wall time ", comparison->index.rules->threshold * 100);
  add_levels(&line, kp_measure_at(&comparison->index, KP_MEASURE_TIME, KP_ROOT), comparison->wall);
  kp_line_add(&line, ".");
  return line;
}

static const char *comma(const kp_line *line) { return line->text[0] ? ", " : ""; }

kp_line kp_change_remark(const kp_change *change) {
  double growth = change->levels.new - change->levels.base;
  bool is_time = change->info->unit == KP_UNIT_NS;
  kp_line line = {""};
  if (kp_change_has_bounds(change)) {
    kp_line_add(&line, "between %s and %s, so %s",
                kp_measure_figure(change->info, change->bounds.least).text,
                kp_measure_figure(change->info, change->bounds.most).text,
                change->status == KP_NOISY ? "perhaps " : "");
  }
  if (!isnan(change->budget)) {
    kp_line_add(&line, "%s its budget of %s", change->info->is_efficiency ? "under" : "over",
                kp_measure_figure(change->info, change->budget).text);
  } else if (change->status == KP_REGRESSED && change->levels.base == 0) {
    kp_line_add(&line, "new");
  }
  if (change->status <= KP_IMPROVED && change->quantile_growth != 0) {
    static const char *const calls[KP_QUANTILE_COUNT] = {"the fastest", "the fastest", "a fast",
                                                         "a fast",      "a typical",   "a typical"};
    kp_line_add(&line, "%s%s call takes %s", comma(&line), calls[change->quantile],
                kp_change_figure(1, 1 + change->quantile_growth).text);
  }
  if (is_time && change->status == KP_REGRESSED && growth > 0) {
    kp_line_add(&line, "%s%s lost", comma(&line), kp_duration(growth).text);
  } else if (is_time && change->status == KP_IMPROVED && growth < 0) {
    kp_line_add(&line, "%s%s saved", comma(&line), kp_duration(-growth).text);
  } else if (change->status == KP_NOISY && change->runs_needed > 0) {
    kp_line_add(&line, "%s%u%s runs a side would settle it", comma(&line), change->runs_needed,
                change->runs_needed >= KP_MOST_RUNS_ADVISED ? " or more" : "");
  } else if (change->status == KP_NOTED && change->excuse != KP_PART_OF_A_FINDING) {
    kp_line_add(&line, "%s%s", comma(&line),
                change->excuse == KP_PAID_FOR ? "the run is shorter all the same"
                                              : "too small to matter");
  }
  if (change->related > 0) {
    kp_line_add(&line, "%swith %u related note%s", comma(&line), change->related,
                plural(change->related));
  }
  if (change->rank != KP_NONE) {
    kp_line_add(&line, "%son rank %u only", comma(&line), change->rank);
  }
  return line;
}

const char *kp_counterpart_lead(const kp_change *change) {
  if (change->status == KP_NOTED && change->excuse == KP_PART_OF_A_FINDING) {
    return "part of the finding at";
  }
  return change->status == KP_REMOVED ? "now" : "was";
}

kp_line kp_change_detail(const kp_comparison *comparison, const kp_change *change) {
  kp_line line = kp_change_remark(change);
  if (change->counterpart != KP_NONE) {
    kp_line_add(&line, "%s%s %s", comma(&line), kp_counterpart_lead(change),
                kp_place(&comparison->index, change->counterpart, 48).text);
  }
  return line;
}

kp_line kp_change_line(const kp_comparison *comparison, const kp_change *change) {
  kp_line detail = kp_change_detail(comparison, change);
  kp_line line = {""};
  kp_line_add(&line, "%s ", change->info->title);
  add_levels(&line, change->info, change->levels);
  kp_line_add(&line, "%s%s", detail.text[0] ? ": " : "", detail.text);
  return line;
}

size_t kp_shown_count(const kp_comparison *comparison, kp_status status) {
  size_t most = status == KP_REGRESSED ? 30 : 8;
  return comparison->status_counts[status] < most ? comparison->status_counts[status] : most;
}
