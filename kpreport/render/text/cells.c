#include "kpreport/render/text/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"

enum { PATH_WIDTH = 100 };

static const double share_to_stress = 0.1;
static const double saving_to_stress = 0.01;

kp_figure kp_share(double part, double whole) {
  return kp_percent(part == 0 && whole == 0 ? 0 : 100 * part / whole);
}

void kp_cell_time(const kp_text_view *view, kp_grid *grid, size_t column, double summed_ns) {
  double mean = summed_ns / view->ranks;
  kp_style style = mean >= share_to_stress * view->wall_ns ? KP_BOLD : KP_PLAIN;
  kp_grid_set(grid, column, style, kp_duration(mean).text);
  kp_grid_set(grid, column + 1, style, kp_share(mean, view->wall_ns).text);
}

void kp_cell_error(kp_grid *grid, size_t column, double error, double estimate) {
  if (error > 0 && estimate > 0) {
    kp_grid_set(grid, column, KP_YELLOW, kp_error_share(error, estimate).text);
  }
}

bool kp_cell_wait_error(kp_grid *grid, size_t column, double error_ns, double time_ns) {
  bool is_shown = error_ns > KP_PART_OF_CALL_TO_SHOW * time_ns;
  if (is_shown) {
    kp_grid_format(grid, column, KP_DIM, "+-%s", kp_duration(error_ns).text);
  }
  return is_shown;
}

void kp_explain_wait_error(const kp_text_view *view) {
  kp_screen_say(&view->screen, KP_DIM,
                "\"error\" is how much of the time the sample may have split wrongly.");
}

void kp_cell_rank(const kp_text_view *view, kp_grid *grid, size_t column, uint32_t rank,
                  bool unknown) {
  if (view->ranks > 1) {
    kp_cell(grid, column, kp_fixed(unknown ? NAN : (double)rank, 0));
  }
}

void kp_cell_imbalance(const kp_text_view *view, kp_grid *grid, size_t column,
                       const kp_stat *time) {
  if (!view->has_spread) {
    return;
  }
  double percent = kp_stat_imbalance_pct(time, view->ranks);
  double saving = kp_stat_max(time) - kp_stat_mean(time, view->ranks);
  bool matters = percent >= 100 * share_to_stress && saving >= saving_to_stress * view->wall_ns;
  kp_grid_set(grid, column, matters ? KP_RED : KP_PLAIN, kp_percent(percent).text);
  if (percent != 0) {
    kp_cell_rank(view, grid, column + 1, time->max_rank, time->unknown & KP_UNKNOWN_MAX_RANK);
  }
}

void kp_cell_marks(kp_text_view *view, kp_grid *grid, size_t column, uint32_t node,
                   double summed_ns, double tool_ns) {
  bool launch_only = kp_get(view->profile, KP_NODE_FLAGS, node) & KP_NODE_LAUNCH_ONLY;
  double tool_share = kp_overhead_to_note(view->profile, tool_ns, summed_ns);
  view->saw_launch_only |= launch_only;
  if (tool_share > view->worst_tool_share) {
    view->worst_tool_share = tool_share;
    bool whole_run = summed_ns >= (double)kp_get_stat(view->profile, KP_NODE_TIME, KP_ROOT).sum;
    const char *root = whole_run ? "the run" : KP_OUTSIDE_LABEL;
    view->worst_tool_label = node == KP_ROOT ? root : kp_node_label(view->profile, node);
  }
  kp_grid_format(grid, column, KP_YELLOW, "%s%s", launch_only ? "*" : "",
                 tool_share > 0 ? "~" : "");
}

void kp_cell_label(kp_grid *grid, size_t column, kp_style style, const char *label) {
  kp_grid_set(grid, column, style, label[0] ? label : KP_EMPTY_LABEL);
}

static const char *file_name(const kp_text_view *view, const kp_site *site) {
  const char *slash = view->screen.full_names ? NULL : strrchr(site->file, '/');
  return slash ? slash + 1 : site->file;
}

/* How gcc, clang and the demangler spell the type of a lambda. */
static bool is_lambda(const char *label) {
  return strstr(label, "{lambda(") || strstr(label, "<lambda(") || strstr(label, "'lambda") ||
         strstr(label, "::$_") || strstr(label, "__nv_hdl_wrapper_t<") ||
         strstr(label, "__nv_dl_wrapper_t<");
}

static bool find_lambda(const kp_text_view *view, uint32_t node, kp_site *site) {
  return kp_kind_is_kernel(kp_node_kind(view->profile, node)) &&
         is_lambda(kp_node_label(view->profile, node)) &&
         kp_sites_resolve(view->sites, kp_get_text(view->profile, KP_NODE_SITE, node), site) &&
         site->file;
}

void kp_cell_name(const kp_text_view *view, kp_grid *grid, size_t column, kp_style style,
                  uint32_t node) {
  const char *label = node == KP_ROOT ? KP_OUTSIDE_LABEL : kp_node_label(view->profile, node);
  kp_site site;
  if (find_lambda(view, node, &site)) {
    kp_grid_format(grid, column, style, "%s at %s:%u", view->screen.full_names ? label : "lambda",
                   file_name(view, &site), site.line);
  } else {
    kp_cell_label(grid, column, style, label);
  }
}

void kp_cell_path(const kp_text_view *view, kp_grid *grid, size_t column, uint32_t node) {
  uint32_t parent = kp_node_parent(view->profile, node);
  kp_site site;
  if (node == KP_ROOT) {
    kp_grid_set(grid, column, KP_DIM, KP_OUTSIDE_LABEL);
  } else if (view->screen.full_names) {
    char *path = kp_allocated(kp_node_path_text(view->profile, node));
    kp_cell_label(grid, column, KP_PLAIN, path);
    free(path);
  } else if (find_lambda(view, node, &site)) {
    kp_grid_format(grid, column, KP_PLAIN, "%s%slambda at %s:%u",
                   kp_label_path(view->profile, parent, PATH_WIDTH).text,
                   parent == KP_ROOT ? "" : "/", file_name(view, &site), site.line);
  } else {
    kp_grid_set(grid, column, KP_PLAIN, kp_label_path(view->profile, node, PATH_WIDTH).text);
  }
}

void kp_cell_line(const kp_text_view *view, kp_grid *grid, size_t column, const kp_site *site) {
  if (site->file) {
    kp_grid_format(grid, column, KP_GREEN, "%s:%u", file_name(view, site), site->line);
  } else if (site->function) {
    kp_grid_set(grid, column, KP_GREEN, site->function);
  } else {
    kp_grid_set(grid, column, KP_DIM, "-");
  }
}

void kp_cell_site(const kp_text_view *view, kp_grid *grid, size_t column, const char *backtrace) {
  if (view->options.show_sites) {
    kp_site site = {0};
    kp_sites_resolve(view->sites, backtrace, &site);
    kp_cell_line(view, grid, column, &site);
  }
}

void kp_print_table(kp_grid *grid, const char *title) {
  if (grid->row_count > 0) {
    kp_screen_heading(grid->screen, "%s", title);
  }
  kp_grid_print(grid);
}

void kp_print_top(kp_grid *grid, size_t all_rows, const char *title) {
  size_t hidden = all_rows - grid->row_count;
  kp_print_table(grid, title);
  if (hidden > 0) {
    kp_screen_say(grid->screen, KP_DIM, "Hidden: %s more. Use --top 0 to show all.",
                  kp_count((double)hidden).text);
  }
}
