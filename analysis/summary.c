#include "analysis/summary.h"

#include <stdlib.h>

#include "analysis/advice/advice.h"
#include "analysis/causes.h"
#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/shares.h"
#include "analysis/shell.h"
#include "analysis/sorted_rows.h"
#include "analysis/waits/efficiency.h"
#include "analysis/waits/without_core.h"
#include "formats/base/units.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "formats/model/label.h"

/* With the heading's 6 lines at most, and one each for efficiency, imbalance, memory, warnings and
 * the next command, these make 24 lines. */
enum { TOP_KERNELS = 5, TOP_FINDINGS = 3, TOP_SPACES = 3, NAME_WIDTH = 48 };

static void print_line(FILE *out, const char *lead, const char *text) {
  if (text && text[0]) {
    fputs(lead, out);
    kp_text_print(out, text, strlen(text));
    fputc('\n', out);
  }
}

static bool print_heading(FILE *out, const kp_profile *profile) {
  print_line(out, "kpmpi summary of ", kp_headline(profile).text);
  print_line(out, "  ", kp_incomplete_line(profile).text);
  kp_shares shares;
  bool ok = kp_shares_of_tree(&shares, profile);
  if (ok) {
    print_line(out, "  ", kp_shares_line(&shares).text);
  }
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  print_line(out, "  Recorded only the labels that match ",
             kp_label_short(filter, NAME_WIDTH).text);
  print_line(out, "  ", kp_mpi_caveat(profile));
  print_line(out, "  ", kp_timing_caveat(profile));
  return ok;
}

/* One rank has no imbalance, so it gets no such column. */
static void print_figures(FILE *out, const kp_profile *profile, const char *time, const char *total,
                          const char *imbalance, const char *calls) {
  fprintf(out, "  %8s %7s", time, total);
  if (profile->head.ranks > 1) {
    fprintf(out, " %7s", imbalance);
  }
  fprintf(out, " %8s  ", calls);
}

/* A recursive call is already part of the call around it. */
static double tool_time_of_label(const kp_profile *profile, const kp_tree *tree, uint32_t row) {
  kp_key label = kp_row_key(profile, KP_TABLE_LABELS, row);
  double time = 0;
  for (uint32_t position = 1; position < tree->count; position++) {
    uint32_t node = tree->order[position];
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    if (key.label == label.label && key.tag == label.tag) {
      time += tree->nodes[node].tool_ns;
      position += tree->nodes[node].size - 1;
    }
  }
  return time;
}

static void print_kernel(FILE *out, const kp_profile *profile, const kp_tree *tree, uint32_t row,
                         bool device_timed) {
  uint32_t ranks = profile->head.ranks;
  kp_stat host = kp_get_stat(profile, KP_LABEL_TIME, row);
  kp_stat gpu = kp_gpu_stat(profile, KP_LABEL_GPU, row);
  uint32_t kind = kp_row_key(profile, KP_TABLE_LABELS, row).tag;
  const kp_stat *time = kp_deciding(kind, &host, &gpu);
  double mean = kp_stat_mean(time, ranks);
  print_figures(out, profile, kp_duration(mean).text,
                kp_percent(100 * mean / kp_wall_ns(profile)).text,
                kp_percent(kp_stat_imbalance_pct(time, ranks)).text,
                kp_count(kp_get_mean(profile, KP_LABEL_CALLS, row)).text);
  double tool_ns = tool_time_of_label(profile, tree, row);
  bool much_tool = time == &host && kp_overhead_to_note(profile, tool_ns, (double)host.sum) > 0;
  fputs(kp_label_shown(kp_row_label(profile, KP_TABLE_LABELS, row), NAME_WIDTH).text, out);
  double error = (double)kp_gpu_error(profile, KP_LABEL_GPU, row).sum;
  if (time == &gpu && error > 0) {
    fprintf(out, " (%s)", kp_error_share(error, (double)gpu.sum).text);
  }
  fprintf(out, "%s%s\n", device_timed && time == &host ? " (host time)" : "",
          much_tool ? " (over 5% is kpmpi's overhead)" : "");
}

static bool print_kernels(FILE *out, const kp_profile *profile, const kp_tree *tree) {
  kp_sorted_rows labels = kp_costliest_work(profile, TOP_KERNELS);
  bool device_timed = kp_has_gpu_time(profile);
  for (uint32_t i = 0; i < labels.count; i++) {
    if (i == 0) {
      print_figures(out, profile, device_timed ? "GPU time" : "time", "wall%", "imbal", "calls");
      fputs("top kernels\n", out);
    }
    print_kernel(out, profile, tree, labels.rows[i], device_timed);
  }
  bool ok = labels.rows != NULL;
  free(labels.rows);
  return ok;
}

/* One process without a GPU has nothing to lose. */
static void print_efficiency(FILE *out, const kp_profile *profile) {
  kp_efficiency efficiency = kp_efficiency_of(profile);
  if (profile->head.ranks == 1) {
    efficiency.parallel = NAN;
  }
  print_line(out, "  ", kp_efficiency_line(&efficiency).text);
}

static bool print_imbalance(FILE *out, const kp_profile *profile) {
  kp_causes causes = {0};
  if (profile->head.ranks > 1 && !kp_find_worst_cause(profile, &causes)) {
    return false;
  }
  if (causes.count > 0) {
    const kp_cause *worst = &causes.items[0];
    fprintf(out, "  Worst imbalance: %s%s takes %s (%s) more than the mean on %s",
            worst->node == KP_ROOT ? KP_OUTSIDE_LABEL
                                   : kp_label_path(profile, worst->node, NAME_WIDTH).text,
            worst->own_time && worst->node != KP_ROOT ? " (self time)" : "",
            kp_duration(worst->saving_ns).text,
            kp_percent(kp_stat_imbalance_pct(&worst->time, profile->head.ranks)).text,
            worst->time.unknown & KP_UNKNOWN_MAX_RANK
                ? "the slowest rank"
                : kp_rank_and_host(profile, worst->time.max_rank).text);
    double lost = worst->on_gpu ? 0 : kp_uneven_time_without_core(profile);
    fputs(lost >= worst->saving_ns / 2 ? ", perhaps for lack of a core\n" : "\n", out);
  }
  free(causes.items);
  return true;
}

static bool print_memory(FILE *out, const kp_profile *profile) {
  kp_sorted_rows spaces = kp_rows_by_max(profile, KP_SPACE_PEAK);
  kp_line line = {""};
  for (uint32_t i = 0; i < spaces.count && i < TOP_SPACES; i++) {
    kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, spaces.rows[i]);
    const char *space = kp_space_name(profile, spaces.rows[i]);
    kp_line_add(&line, "%s%s Views %s", i ? ", " : "", kp_label_short(space, NAME_WIDTH).text,
                kp_size(kp_stat_max(&peak)).text);
    if (profile->head.ranks > 1 && !(peak.unknown & KP_UNKNOWN_MAX_RANK)) {
      kp_line_add(&line, " (rank %u)", peak.max_rank);
    }
  }
  kp_stat rss = kp_rank_stat(profile, KP_RANK_RSS_PEAK);
  if (rss.max > 0) {
    kp_line_add(&line, "%swhole process %s", line.text[0] ? ", " : "",
                kp_size(kp_stat_max(&rss)).text);
  }
  print_line(out, "  Peak memory: ", line.text);
  bool ok = spaces.rows != NULL;
  free(spaces.rows);
  return ok;
}

static bool print_findings(FILE *out, const kp_profile *profile, const kp_tree *tree) {
  kp_findings findings = {0};
  if (!kp_advise(profile, tree, &findings)) {
    return false;
  }
  if (findings.count > 0) {
    fputs("  What to fix (kpreport advise says more):\n", out);
  } else {
    print_line(out, "  ", findings.unexplained);
  }
  for (size_t i = 0; i < findings.count && i < TOP_FINDINGS; i++) {
    const kp_finding *finding = &findings.items[i];
    fprintf(out, "  %zu. %s", i + 1, finding->code);
    if (finding->cost_ns > 0) {
      fprintf(out, ", %s%s", kp_duration(finding->cost_ns).text,
              finding->may_save_more ? " or more" : "");
    }
    print_line(out, ": ", kp_label_short(finding->evidence, KP_LABEL_MAX_WIDTH).text);
    print_line(out, "     ", kp_label_short(finding->remedy, KP_LABEL_MAX_WIDTH).text);
  }
  kp_findings_free(&findings);
  return true;
}

bool kp_print_summary(FILE *out, const kp_profile *profile, const char *folder) {
  /* Each part is printed even if memory ran out in another. */
  bool ok = print_heading(out, profile);
  kp_tree tree = {0};
  bool has_tree = kp_tree_build(&tree, profile);
  ok &= print_kernels(out, profile, &tree);
  print_efficiency(out, profile);
  ok &= print_imbalance(out, profile);
  ok &= print_memory(out, profile);
  ok &= has_tree && print_findings(out, profile, &tree);
  kp_tree_free(&tree);
  uint32_t warnings = kp_row_count(profile, KP_TABLE_WARNINGS);
  if (warnings > 0) {
    fprintf(out, "  %u warning%s%s\n", warnings, warnings == 1 ? "" : "s",
            folder ? ": see kpreport info" : "");
  }
  if (folder) {
    fputs(folder[0] == '-' ? "  Next: kpreport top-down -- " : "  Next: kpreport top-down ", out);
    kp_print_shell_word(out, folder);
    fputc('\n', out);
  } else {
    fputs("  The profile could not be saved, so there is nothing for kpreport to read.\n", out);
  }
  return ok;
}
