#include <math.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/scaling/report.h"
#include "kpreport/render/text/cells.h"

/* A loss below this prints as 0.0%. */
#define SMALLEST_LOSS 0.0005
#define LOSS_TO_NOTE 0.1

static kp_figure percent(double share) {
  return kp_percent(fabs(share) < SMALLEST_LOSS ? 0 : share * 100);
}

static void print_headline(const kp_screen *screen, const kp_scaling *scaling) {
  const kp_scaling_point *largest = kp_largest_point(scaling);
  const char *program = largest->run->program;
  bool strong = scaling->kind == KP_STRONG_SCALING;
  kp_screen_say(screen, KP_BOLD, "%s%s%s scaling from %u to %u ranks: %sspeed-up %s, efficiency %s",
                kp_label_tail(program, 60).text, program[0] ? ": " : "", strong ? "strong" : "weak",
                scaling->points[0].ranks, largest->ranks, strong ? "" : "scaled ",
                kp_fixed(largest->speedup, 2).text, percent(largest->efficiency).text);
}

static void print_runs(const kp_screen *screen, const kp_scaling *scaling) {
  enum { RANKS, WALL, SPEEDUP, EFFICIENCY, REPEATS, SOURCE };
  static const kp_grid_column columns[] = {[RANKS] = {"ranks", KP_GRID_FIGURE, 0},
                                           [WALL] = {"wall time", KP_GRID_FIGURE, 0},
                                           [SPEEDUP] = {"speed-up", KP_GRID_FIGURE, 0},
                                           [EFFICIENCY] = {"efficiency", KP_GRID_FIGURE, 0},
                                           [REPEATS] = {"median of", KP_GRID_WORD, 1},
                                           [SOURCE] = {"run", KP_GRID_PATH, 0},
                                           {0}};
  kp_grid grid = {.screen = screen, .columns = columns};
  for (size_t i = 0; i < scaling->point_count; i++) {
    const kp_scaling_point *point = &scaling->points[i];
    kp_grid_row(&grid);
    kp_grid_format(&grid, RANKS, KP_PLAIN, "%u", point->ranks);
    kp_cell(&grid, WALL, kp_duration(point->run->wall_ns));
    kp_cell(&grid, SPEEDUP, kp_fixed(point->speedup, 2));
    kp_cell(&grid, EFFICIENCY, percent(point->efficiency));
    if (point->repeats > 1) {
      kp_grid_format(&grid, REPEATS, KP_PLAIN, "%zu runs, %s to %s", point->repeats,
                     kp_duration(point->fastest_ns).text, kp_duration(point->slowest_ns).text);
    }
    kp_grid_set(&grid, SOURCE, KP_DIM, point->run->source);
  }
  kp_print_table(&grid, "Runs, each with its slowest rank's wall time");
}

static void set_factor(kp_grid *grid, size_t column, kp_factor factor) {
  kp_grid_format(grid, column, KP_PLAIN, "%s%s", factor.bound, percent(factor.value).text);
}

/* Prints the factors from index `first` to below `end`, of the runs that have them. */
static bool print_factors(const kp_screen *screen, const kp_scaling *scaling, unsigned first,
                          unsigned end, const char *title) {
  enum { RANKS, COMPUTATION, FACTORS };
  kp_grid_column columns[FACTORS + KP_FACTORS + 1] = {
      [RANKS] = {"ranks", KP_GRID_FIGURE, KP_GRID_KEY},
      [COMPUTATION] = {"computation", KP_GRID_FIGURE, 1}};
  for (unsigned i = first; i < end; i++) {
    const char *name = kp_factor_at(&scaling->points[0].run->efficiency, i).name;
    columns[FACTORS + i - first] = (kp_grid_column){name, KP_GRID_FIGURE, (int)(i - first) + 2};
  }
  kp_grid grid = {.screen = screen, .columns = columns};
  for (size_t at = 0; at < scaling->point_count; at++) {
    const kp_scaling_point *point = &scaling->points[at];
    if (isnan(kp_factor_at(&point->run->efficiency, first).value)) {
      continue;
    }
    kp_grid_row(&grid);
    kp_grid_format(&grid, RANKS, KP_PLAIN, "%u", point->ranks);
    if (first == 0) {
      kp_cell(&grid, COMPUTATION, percent(point->computation));
    }
    for (unsigned i = first; i < end; i++) {
      set_factor(&grid, FACTORS + i - first, kp_factor_at(&point->run->efficiency, i));
    }
  }
  bool any = grid.row_count > 0;
  kp_print_table(&grid, title);
  return any;
}

enum { LOSS, LOST, BASE, LARGEST, GROWTH, NAME };

static void set_name(kp_grid *grid, const kp_profile *paths, uint32_t node) {
  const char *special = kp_scaling_special_label(node);
  if (special) {
    kp_grid_set(grid, NAME, KP_DIM, special);
  } else if (grid->screen->full_names) {
    char *path = kp_allocated(kp_node_path_text(paths, node));
    kp_cell_label(grid, NAME, KP_PLAIN, path);
    free(path);
  } else {
    kp_grid_set(grid, NAME, KP_PLAIN, kp_label_path(paths, node, KP_LABEL_MAX_WIDTH).text);
  }
}

typedef struct {
  double loss;
  double lost_ns;
  double base_ns;
  double largest_ns;
} loss_row;

static void add_row(kp_grid *grid, kp_style style, loss_row row) {
  kp_grid_row(grid);
  kp_grid_set(grid, LOSS, style, percent(row.loss).text);
  kp_grid_format(grid, LOST, style, "%s%s", row.lost_ns <= -1 ? "-" : "",
                 kp_duration(fabs(row.lost_ns)).text);
  kp_grid_set(grid, BASE, style, kp_duration(fmax(row.base_ns, 0)).text);
  kp_grid_set(grid, LARGEST, style, kp_duration(fmax(row.largest_ns, 0)).text);
}

static void add_to_sum(loss_row *sum, loss_row row) {
  sum->loss += row.loss;
  sum->lost_ns += row.lost_ns;
  sum->base_ns += row.base_ns;
  sum->largest_ns += row.largest_ns;
}

/* The nodes are sorted by loss, so those that matter least stand together in the middle. They are
 * those from *first to below *end. */
static void find_hidden(const kp_scaling_losses *losses, size_t top, size_t *first, size_t *end) {
  *first = 0;
  *end = losses->count;
  for (size_t shown = 0; shown < top && *first < *end; shown++) {
    double loss = losses->nodes[*first].loss;
    double gain = -losses->nodes[*end - 1].loss;
    if (loss >= gain) {
      ++*first;
    } else {
      --*end;
    }
  }
}

static void print_losses(const kp_screen *screen, const kp_scaling *scaling,
                         const kp_scaling_losses *losses, size_t top, const char *title) {
  const kp_scaling_point *largest = kp_largest_point(scaling);
  char base_title[32];
  char largest_title[32];
  snprintf(base_title, sizeof base_title, "self at %u", scaling->points[0].ranks);
  snprintf(largest_title, sizeof largest_title, "self at %u", largest->ranks);
  const kp_grid_column columns[] = {[LOSS] = {"loss", KP_GRID_FIGURE, 0},
                                    [LOST] = {"time lost", KP_GRID_FIGURE, 2},
                                    [BASE] = {base_title, KP_GRID_FIGURE, 1},
                                    [LARGEST] = {largest_title, KP_GRID_FIGURE, 0},
                                    [GROWTH] = {"goes as", KP_GRID_WORD, 3},
                                    [NAME] = {"path", KP_GRID_PATH, 0},
                                    {0}};
  kp_grid grid = {.screen = screen, .columns = columns};
  size_t hidden_first = 0;
  size_t hidden_end = 0;
  find_hidden(losses, top, &hidden_first, &hidden_end);
  loss_row hidden = {0};
  loss_row total = {0};
  for (size_t i = 0; i < losses->count; i++) {
    const kp_scaling_loss *loss = &losses->nodes[i];
    loss_row row = {loss->loss, loss->lost_ns,
                    kp_scaling_time(scaling->points, losses->figure, loss->node),
                    kp_scaling_time(largest, losses->figure, loss->node)};
    add_to_sum(&total, row);
    if (i >= hidden_first && i < hidden_end) {
      add_to_sum(&hidden, row);
      continue;
    }
    add_row(&grid, KP_PLAIN, row);
    if (!isnan(loss->exponent)) {
      double exponent = fabs(loss->exponent) < 0.005 ? 0 : loss->exponent;
      kp_grid_format(&grid, GROWTH, KP_PLAIN, "p^%s", kp_fixed(exponent, 2).text);
    }
    set_name(&grid, scaling->study->paths, loss->node);
  }
  if (hidden_first < hidden_end) {
    add_row(&grid, KP_DIM, hidden);
    kp_grid_format(&grid, NAME, KP_DIM, "[%zu more; --top 0 shows all]", hidden_end - hidden_first);
  }
  if (losses->count > 0) {
    add_row(&grid, KP_BOLD, total);
    kp_grid_set(&grid, NAME, KP_BOLD, "[in all]");
  }
  kp_print_table(&grid, title);
}

/* A rank that is slow in a kernel shows as time that the others lose in MPI, and the self time of a
 * region does not say which code it is. */
static void print_hints(const kp_screen *screen, const kp_scaling *scaling) {
  const char *largest = kp_largest_point(scaling)->run->source;
  double in_mpi = 0;
  double on_host = 0;
  for (size_t i = 0; i < scaling->host.count; i++) {
    const kp_scaling_loss *loss = &scaling->host.nodes[i];
    if (loss->node != KP_ENDED_EARLY) {
      kp_kind kind = kp_node_kind(scaling->study->paths, loss->node);
      in_mpi += kind == KP_KIND_MPI ? loss->loss : 0;
      on_host += kind <= KP_KIND_REGION ? loss->loss : 0;
    }
  }
  if (in_mpi >= LOSS_TO_NOTE) {
    kp_screen_say(screen, KP_DIM,
                  "MPI calls lose %s. To see what they wait for, run kpreport waits on %s",
                  percent(in_mpi).text, largest);
  }
  if (on_host >= LOSS_TO_NOTE) {
    kp_screen_say(screen, KP_DIM,
                  "Code outside kernels loses %s. To see which, run kpreport functions on %s",
                  percent(on_host).text, largest);
  }
}

void kp_scaling_text(const kp_screen *screen, const kp_scaling *scaling, size_t top) {
  print_headline(screen, scaling);
  print_runs(screen, scaling);
  if (!print_factors(screen, scaling, 0, KP_HOST_FACTORS, "Efficiency factors")) {
    kp_screen_say(screen, KP_DIM, "These runs do not hold what the efficiency factors need.");
  }
  print_factors(screen, scaling, KP_HOST_FACTORS, KP_FACTORS, "Efficiency factors of the GPUs");
  kp_line title = {""};
  kp_line_add(&title, "Time beyond perfect scaling at %u ranks, as a share of wall time",
              kp_largest_point(scaling)->ranks);
  print_losses(screen, scaling, &scaling->host, top, title.text);
  print_hints(screen, scaling);
  print_losses(screen, scaling, &scaling->gpu, top,
               "The same for time on the GPU, which overlaps the host's");
}
