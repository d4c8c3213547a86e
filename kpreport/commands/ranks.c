/* kpreport ranks: one line for each rank, or for each host. */
#include <math.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/views/hosts.h"
#include "kpreport/render/text/cells.h"

enum {
  RANK,
  HOST,
  RANKS,
  CORES,
  WALL,
  KERNELS,
  MPI,
  FENCES,
  OTHER,
  VIEWS,
  RSS,
  STATE,
  BUSY,
  COPIES,
  GPU_PEAK,
  MIGRATED,
  DEVICE
};

static const kp_grid_column columns[] = {[RANK] = {"rank", KP_GRID_FIGURE, KP_GRID_KEY},
                                         [HOST] = {"host", KP_GRID_LABEL, KP_GRID_KEY},
                                         [RANKS] = {"ranks", KP_GRID_LABEL, 0},
                                         [CORES] = {"cores", KP_GRID_LABEL, 5},
                                         [WALL] = {"wall", KP_GRID_FIGURE, 0},
                                         [KERNELS] = {"kernels", KP_GRID_FIGURE, 1},
                                         [MPI] = {"mpi", KP_GRID_FIGURE, 1},
                                         [FENCES] = {"fences", KP_GRID_FIGURE, 4},
                                         [OTHER] = {"other", KP_GRID_FIGURE, 1},
                                         [VIEWS] = {"views peak", KP_GRID_FIGURE, 6},
                                         [RSS] = {"rss peak", KP_GRID_FIGURE, 3},
                                         [STATE] = {"stopped", KP_GRID_WORD, 0},
                                         [BUSY] = {"gpu busy", KP_GRID_FIGURE, 2},
                                         [COPIES] = {"copies", KP_GRID_FIGURE, 9},
                                         [GPU_PEAK] = {"gpu peak", KP_GRID_FIGURE, 7},
                                         [MIGRATED] = {"migrated", KP_GRID_FIGURE, 10},
                                         [DEVICE] = {"gpu", KP_GRID_LABEL, 8},
                                         {0}};

typedef struct {
  const kp_view *view;
  kp_grid grid;
  bool by_host;
  bool has_mpi;
  bool has_fences;
} table;

static void set_identity(table *ranks, const kp_rank_group *group) {
  const kp_profile *profile = ranks->view->profile;
  kp_grid *grid = &ranks->grid;
  kp_grid_set(grid, HOST, KP_PLAIN, group->host[0] ? group->host : "-");
  if (ranks->by_host) {
    kp_grid_set(grid, RANKS, KP_PLAIN, kp_group_ranks(profile, group).text);
    kp_grid_set(grid, CORES, KP_PLAIN, kp_group_cores(profile, group).text);
  } else {
    kp_cell(grid, RANK, kp_whole_number(kp_row_key(profile, KP_TABLE_RANKS, group->rows[0]).tag));
    kp_grid_set(grid, CORES, KP_PLAIN, kp_get_text(profile, KP_RANK_CORES, group->rows[0]));
  }
  uint64_t state = KP_STATE_COMPLETE;
  for (uint32_t i = 0; i < group->count; i++) {
    state = kp_combine(KP_RULE_MAX, state, kp_get(profile, KP_RANK_STATE, group->rows[i]));
  }
  if (state != KP_STATE_COMPLETE) {
    kp_grid_set(grid, STATE, KP_RED, kp_state_name(state));
  }
}

static void set_device(table *ranks, const kp_rank_group *group) {
  kp_grid *grid = &ranks->grid;
  kp_grid_set(grid, DEVICE, KP_PLAIN, kp_group_devices(ranks->view->profile, group).text);
  if (group->gpu_busy_ns > 0) {
    kp_cell(grid, BUSY, kp_share(group->gpu_busy_ns, group->shares.wall));
  }
  if (group->gpu_copy_ns > 0) {
    kp_grid_format(grid, COPIES, KP_PLAIN, "%s/s",
                   kp_size(1e9 * group->gpu_copy_bytes / group->gpu_copy_ns).text);
  }
  if (group->gpu_memory_peak > 0) {
    kp_cell(grid, GPU_PEAK, kp_size(group->gpu_memory_peak));
  }
  if (group->gpu_migrated_bytes > 0) {
    kp_cell(grid, MIGRATED, kp_size(group->gpu_migrated_bytes));
  }
}

static void add_group(table *ranks, const kp_rank_group *group) {
  kp_grid *grid = &ranks->grid;
  const kp_shares *shares = &group->shares;
  kp_grid_row(grid);
  set_identity(ranks, group);
  kp_cell(grid, WALL, kp_duration(shares->wall / group->count));
  kp_cell(grid, KERNELS, kp_duration(shares->kernels / group->count));
  if (ranks->has_mpi) {
    kp_cell(grid, MPI, kp_duration(shares->mpi / group->count));
  }
  if (ranks->has_fences) {
    kp_cell(grid, FENCES, kp_duration(shares->fences / group->count));
  }
  kp_cell(grid, OTHER, kp_duration(shares->other / group->count));
  kp_cell(grid, VIEWS, kp_size(group->views_peak));
  kp_cell(grid, RSS, kp_size(group->rss_peak));
  if (ranks->view->profile->columns[KP_RANK_GPU_NAME] || group->gpu_busy_ns > 0) {
    set_device(ranks, group);
  }
}

static bool show(kp_view *view) {
  const kp_profile *profile = view->profile;
  const char *by = kp_arg(view->args, "by");
  if (!kp_view_time_split(view)) {
    return false;
  }
  table ranks = {.view = view,
                 .grid = {.screen = &view->screen, .columns = columns},
                 .by_host = by && strcmp(by, "host") == 0,
                 .has_mpi = kp_mpi_timing_of(profile) != KP_MPI_UNUSED,
                 .has_fences = profile->columns[KP_RANK_FENCE] != NULL};
  kp_rank_walk walk;
  ranks.grid.failed = !kp_rank_walk_start(&walk, profile, ranks.by_host);
  for (kp_rank_group group; kp_rank_walk_next(&walk, &group);) {
    add_group(&ranks, &group);
  }
  kp_rank_walk_end(&walk);
  fputc('\n', view->screen.out);
  if (!kp_grid_print(&ranks.grid)) {
    return false;
  }
  if (ranks.by_host) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Times are means over a host's ranks, and memory is the sum of their peaks.");
  }
  kp_view_end(view);
  return true;
}

static const char *lacks(const kp_profile *profile) {
  return kp_row_count(profile, KP_TABLE_RANKS) ? NULL : "figures for each rank";
}

static const kp_option options[] = {
    {"by", "rank|host", "One line for each rank (the default), or for each host.", 0}, {0}};

static int run(const kp_args *args) {
  return kp_view_run(args, (kp_view_parts){.show = show, .lacks = lacks});
}

const kp_command kp_command_ranks = {
    .name = "ranks",
    .summary = "Show each rank's host, cores, GPU, time and memory",
    .description =
        "Shows one line for each rank: its host and the cores that it may use; its wall time, "
        "split into kernels and copies, MPI calls, fences and the rest; the peak of its Views in "
        "their fullest space, and its peak RSS. With device timing it adds the share of wall time "
        "in which the rank kept its GPU busy, the bandwidth of its copies, the peak of all device "
        "memory that it allocated, unified memory migrated, and the device.",
    .order = 60,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport ranks --by host", "Find a slow or full host."},
                 {"kpreport ranks --focus solve", "Each rank's kernel and MPI time in solve."}},
    .run = run,
};
