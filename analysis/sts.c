#include "analysis/sts.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "analysis/status.h"
#include "formats/base/json_writer.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"

typedef struct {
  FILE *out;
  const kp_profile *tree;
  const kp_outline *outline;
  bool bottom_up;
  size_t printed;
} printer;

/* The columns of one line. */
typedef struct {
  double seconds;
  double percent;
  double kokkos_pct;
  double imbalance_pct;
  double remainder_pct;
  double kernels_per_second;
  double calls;
} figures;

/* The way from the root to a row, to draw its indentation. */
typedef struct branch {
  const struct branch *above;
  bool last;
} branch;

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

static figures figures_of(const printer *print, const kp_outline_row *row) {
  uint32_t ranks = print->tree->head.ranks;
  double time = kp_stat_mean(&row->time, 1);
  double self = (double)kp_get_stat(print->tree, KP_NODE_SELF, row->node).sum;
  double calls = row->calls / ranks;
  return (figures){
      .seconds = time / ranks / 1e9,
      .percent = 100 * ratio(time / ranks, kp_wall_ns(print->tree)),
      .kokkos_pct = 100 * ratio(row->kokkos_ns > time ? time : row->kokkos_ns, time),
      .imbalance_pct = kp_stat_imbalance_pct(&row->time, ranks),
      .remainder_pct = print->bottom_up ? 0 : 100 * ratio(self, time),
      .kernels_per_second = 1e9 * ratio(row->kernel_calls, time),
      .calls = calls > 0 && calls < 1 ? 1 : round(calls),
  };
}

static void print_indent(FILE *out, const branch *at) {
  if (at) {
    print_indent(out, at->above);
    fputs(at->last ? "    " : "|   ", out);
  }
}

static void print_line(printer *print, const kp_outline_row *row, const branch *at) {
  figures line = figures_of(print, row);
  print_indent(print->out, at->above);
  fprintf(print->out, "|-> %.2e sec %.1f%% %.1f%% %.1f%% ", line.seconds, line.percent,
          line.kokkos_pct, line.imbalance_pct);
  if (row->kind == KP_KIND_REGION) {
    fprintf(print->out, "%.1f%% %.2e", line.remainder_pct, line.kernels_per_second);
  } else {
    fputs("------", print->out);
  }
  fprintf(print->out, " %.0f ", line.calls);
  kp_text_print(print->out, row->label, strlen(row->label));
  fprintf(print->out, " [%s]\n", kp_kind_name(row->kind));
}

static void print_member(FILE *out, const char *name, const char *format, double value) {
  fprintf(out, "\"%s\" : ", name);
  fprintf(out, isfinite(value) ? format : "null", value);
  fputs(",\n", out);
}

static void print_object(printer *print, const kp_outline_row *row, const kp_outline_row *parent) {
  FILE *out = print->out;
  figures line = figures_of(print, row);
  fputs(print->printed++ ? ",\n{\n" : "{\n", out);
  print_member(out, "average-time", "%.2e", line.seconds);
  print_member(out, "percent", "%.1f", line.percent);
  print_member(out, "percent-kokkos", "%.1f", line.kokkos_pct);
  print_member(out, "imbalance", "%.1f", line.imbalance_pct);
  if (row->kind == KP_KIND_REGION) {
    print_member(out, "remainder", "%.1f", line.remainder_pct);
    print_member(out, "kernels-per-second", "%.2e", line.kernels_per_second);
  } else {
    fputs("\"remainder\" : \"N/A\",\n\"kernels-per-second\" : \"N/A\",\n", out);
  }
  print_member(out, "number-of-calls", "%.0f", line.calls);
  fputs("\"name\" : ", out);
  kp_json_string(&(kp_json){.out = out}, NULL, row->label);
  fprintf(out, ",\n\"parent-id\" : \"0x%tx\",\n\"id\" : \"0x%tx\",\n\"kernel-type\" : \"%s\"\n}",
          parent - print->outline->rows + 1, row - print->outline->rows + 1,
          kp_kind_name(row->kind));
}

static void print_subtree(printer *print, const kp_outline_row *row, const kp_outline_row *parent,
                          const branch *at, bool json) {
  const kp_outline_row *rows = print->outline->rows;
  const kp_outline_row *threads = &rows[KP_OUTLINE_OTHER_THREADS];
  bool threads_follow = !parent && threads->child_count > 0;
  if (parent && row->kind != KP_KIND_ROOT) {
    if (json) {
      print_object(print, row, parent);
    } else {
      print_line(print, row, at);
    }
  }
  for (uint32_t i = 0; i < row->child_count; i++) {
    /* As in the original, a child that is hidden keeps the line of its siblings going. */
    branch next = {at, i + 1 == row->child_count && !row->hidden.count && !threads_follow};
    print_subtree(print, &rows[row->first_child + i], row, &next, json);
  }
  if (threads_follow) {
    print_subtree(print, threads, row, &(branch){NULL, true}, json);
  }
}

static void print_tree(FILE *out, const kp_profile *tree, const kp_outline *outline, bool json) {
  printer print = {out, tree, outline, outline->sources != NULL, 0};
  print_subtree(&print, &outline->rows[KP_OUTLINE_MAIN], NULL, NULL, json);
  fputc('\n', out);
}

/* The original's layout differs a little with MPI. */
static bool used_mpi(const kp_profile *profile) {
  return profile->head.run_ranks != 1 || kp_get_text(profile, KP_RUN_MPI_LIBRARY, 0)[0];
}

static const char *underline(const kp_profile *profile) {
  return used_mpi(profile) ? "=================== \n" : "===================\n";
}

static void print_path(FILE *out, const kp_profile *profile, uint32_t node) {
  if (node != KP_ROOT) {
    print_path(out, profile, kp_node_parent(profile, node));
    kp_text_print(out, kp_node_label(profile, node), strlen(kp_node_label(profile, node)));
    fputc('/', out);
  }
}

static void print_allocations(FILE *out, const kp_profile *profile, const kp_sorted_rows *live,
                              uint32_t space, double peak) {
  double rest = 0;
  for (uint32_t i = 0; i < live->count; i++) {
    kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, live->rows[i]);
    double share =
        100 * ratio((double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, live->rows[i]), peak);
    if (key.tag == space && share >= 0.1) {
      fprintf(out, "  %.1f%% ", share);
      print_path(out, profile, key.node);
      kp_text_print(out, kp_text(profile, key.label), strlen(kp_text(profile, key.label)));
      fputc('\n', out);
    } else if (key.tag == space) {
      rest += share;
    }
  }
  if (rest >= 0.05) {
    fprintf(out, "  %.1f%% %s\n", rest, KP_OTHER_LABEL);
  }
}

/* `row` is of the table of spaces, or KP_NONE for a space that was not used. */
static void print_space(FILE *out, const kp_profile *profile, const kp_sorted_rows *live,
                        const char *name, uint32_t row) {
  kp_stat peak = row == KP_NONE ? kp_stat_of(0, profile->head.first_rank)
                                : kp_get_stat(profile, KP_SPACE_PEAK, row);
  double bytes = kp_stat_max(&peak);
  if (profile->unknown[KP_SPACE_PEAK] || isnan(bytes)) {
    return;
  }
  fprintf(out, "KOKKOS %s SPACE:\n%sMAX MEMORY ALLOCATED: %.1f kB\n",
          kp_label_short(name, KP_LABEL_MAX_WIDTH).text, underline(profile), bytes / 1024);
  if (used_mpi(profile) && !(peak.unknown & KP_UNKNOWN_MAX_RANK)) {
    fprintf(out, "MPI RANK WITH MAX MEMORY: %u\n", peak.max_rank);
  }
  fputs("ALLOCATIONS AT TIME OF HIGH WATER MARK:\n", out);
  if (row != KP_NONE) {
    print_allocations(out, profile, live, kp_row_key(profile, KP_TABLE_SPACES, row).tag, bytes);
  }
  fputc('\n', out);
}

/* Each of the original's five sections shows the fullest space of its family. Peaks at different
 * moments cannot be added, so any other space gets a section of its own. */
static void print_spaces(FILE *out, const kp_profile *profile, kp_sorted_rows *spaces,
                         const kp_sorted_rows *live) {
  static const char *const families[] = {"HOST", "CUDA", "HIP", "SYCL", "OpenMPTarget"};
  for (size_t family = 0; family < sizeof families / sizeof *families; family++) {
    uint32_t row = KP_NONE;
    for (uint32_t i = 0; i < spaces->count && row == KP_NONE; i++) {
      const char *name = spaces->rows[i] == KP_NONE
                             ? NULL
                             : kp_sts_space_name(kp_space_name(profile, spaces->rows[i]));
      if (name && strcmp(name, families[family]) == 0) {
        row = spaces->rows[i];
        spaces->rows[i] = KP_NONE;
      }
    }
    print_space(out, profile, live, families[family], row);
  }
  for (uint32_t i = 0; i < spaces->count; i++) {
    if (spaces->rows[i] != KP_NONE) {
      print_space(out, profile, live, kp_space_name(profile, spaces->rows[i]), spaces->rows[i]);
    }
  }
}

static void print_resident(FILE *out, const kp_profile *profile) {
  kp_stat rss = kp_rank_stat(profile, KP_RANK_RSS_PEAK);
  double most = floor(kp_stat_max(&rss) / 1024);
  if (isnan(most)) {
    return;
  }
  fprintf(out, "Host process high water mark memory consumption: %.0f kB\n", most);
  if (used_mpi(profile)) {
    fprintf(out, "  Max: %.0f, Min: %.0f, Ave: %.0f kB\n", most, floor(kp_stat_min(&rss) / 1024),
            floor(kp_stat_mean(&rss, profile->head.ranks) / 1024));
  }
}

static void print_times(FILE *out, const kp_profile *profile, const kp_profile *tree,
                        const kp_outline *top_down, const kp_outline *callers) {
  static const char columns[] =
      "<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance>";
  kp_stat wall = kp_get_stat(profile, KP_NODE_TIME, KP_ROOT);
  kp_line incomplete = kp_incomplete_line(profile);
  if (incomplete.text[0]) {
    fprintf(out, "\n%s\n", incomplete.text);
  }
  fputs("\nBEGIN KOKKOS PROFILING REPORT:\n", out);
  if (!(wall.unknown & KP_UNKNOWN_MAX)) {
    fprintf(out, "TOTAL TIME: %g seconds\n", kp_stat_max(&wall) / 1e9);
  }
  fprintf(out,
          "TOP-DOWN TIME TREE:\n"
          "%s <remainder> <kernels per second> <number of calls> <name> [type]\n%s",
          columns, underline(profile));
  print_tree(out, tree, top_down, false);
  fprintf(out, "BOTTOM-UP TIME TREE:\n%s <number of calls> <name> [type]\n%s", columns,
          underline(profile));
  print_tree(out, tree, callers, false);
}

bool kp_print_sts_with(FILE *out, const kp_profile *profile, const kp_profile *tree,
                       const kp_outline *callers, double threshold_pct) {
  kp_outline top_down = {0};
  kp_sorted_rows spaces = kp_rows_by_max(profile, KP_SPACE_PEAK);
  kp_sorted_rows live = kp_rows_by_max(profile, KP_ALLOC_AT_PEAK_BYTES);
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  bool ok = plain && spaces.rows && live.rows &&
            kp_outline_top_down(&top_down, tree, (kp_limits){threshold_pct, 0});
  locale_t before = uselocale(plain);
  if (ok && callers) {
    print_times(out, profile, tree, &top_down, callers);
    print_spaces(out, profile, &spaces, &live);
    print_resident(out, profile);
    fputs("\nEND KOKKOS PROFILING REPORT.\n", out);
  } else if (ok) {
    fputs("{\n\"space-time-stack-data\" : [\n", out);
    print_tree(out, tree, &top_down, true);
    fputs("]\n}\n", out);
  }
  if (plain) {
    freelocale(uselocale(before));
  }
  kp_outline_free(&top_down);
  free(spaces.rows);
  free(live.rows);
  return ok;
}

bool kp_print_sts(FILE *out, const kp_profile *profile, double threshold_pct) {
  kp_profile *tree = kp_sts_profile(profile);
  kp_outline callers = {0};
  bool ok = tree && kp_outline_bottom_up(&callers, tree, (kp_limits){threshold_pct, 0}) &&
            kp_print_sts_with(out, profile, tree, &callers, threshold_pct);
  kp_outline_free(&callers);
  kp_profile_free(tree);
  return ok;
}

bool kp_print_sts_json(FILE *out, const kp_profile *profile, double threshold_pct) {
  kp_profile *tree = kp_sts_profile(profile);
  bool ok = tree && kp_print_sts_with(out, profile, tree, NULL, threshold_pct);
  kp_profile_free(tree);
  return ok;
}
