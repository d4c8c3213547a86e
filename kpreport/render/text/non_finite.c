#include "kpreport/render/text/non_finite.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/shell.h"
#include "formats/model/label.h"
#include "kpreport/query/views/non_finite.h"
#include "kpreport/render/text/cells.h"

enum { INDENT = 10, NAME_WIDTH = 100 };

static kp_line source_of(const kp_text_view *view, const kp_non_finite *finding,
                         bool with_function) {
  kp_line line = {""};
  kp_site site;
  if (!kp_sites_resolve(view->sites, finding->stack, &site)) {
    return line;
  }
  if (site.file) {
    kp_line_add(&line, "%s:%u", kp_label_tail(site.file, KP_LABEL_MAX_WIDTH).text, site.line);
  }
  if (with_function || !site.file) {
    kp_line_add(&line, "%s%s", site.file ? " in " : "",
                kp_label_short(site.function, NAME_WIDTH).text);
  }
  return line;
}

static void print_first(const kp_text_view *view, const kp_non_finite *first) {
  const kp_screen *screen = &view->screen;
  const kp_non_finite_wording *wording = &kp_non_finite_wordings[first->moment];
  kp_screen_heading(screen, "First on rank %u: the View %s holds %s at index %" PRIu64, first->rank,
                    kp_label_shown(first->view, NAME_WIDTH).text, first->value, first->index);
  kp_line when = {""};
  kp_line_add(&when, "%s call %" PRIu64 " of %s; %s", wording->preposition, first->call,
              kp_label_shown(kp_node_label(view->profile, first->node), NAME_WIDTH).text,
              wording->meaning);
  kp_screen_item(screen, "  when", INDENT, KP_PLAIN, when.text);
  kp_screen_item(screen, "  path", INDENT, KP_PLAIN,
                 kp_label_path(view->profile, first->node, KP_LABEL_MAX_WIDTH).text);
  kp_line source = source_of(view, first, true);
  kp_screen_item(screen, "  source", INDENT, KP_CYAN, source.text[0] ? source.text : "not known");
  kp_line extent = {""};
  kp_line_add(&extent, "%s of %s elements", kp_count((double)first->count).text,
              kp_count((double)first->elements).text);
  kp_screen_item(screen, "  extent", INDENT, KP_PLAIN, extent.text);
  /* On one line however long, so that it can be pasted. */
  char *setting = kp_dump_setting(view->profile, first);
  fprintf(screen->out, "%-*sKPMPI_DUMP=", INDENT, "  look");
  kp_print_shell_word(screen->out, setting);
  fputc('\n', screen->out);
  free(setting);
}

static void print_later(const kp_text_view *view, const kp_non_finite *items, size_t count) {
  enum { RANK, VIEW, VALUE, INDEX, WHEN, CALL, PATH, SOURCE };
  static const kp_grid_column columns[] = {[RANK] = {"rank", KP_GRID_FIGURE, 0},
                                           [VIEW] = {"View", KP_GRID_LABEL, 0},
                                           [VALUE] = {"value", KP_GRID_WORD, 2},
                                           [INDEX] = {"index", KP_GRID_FIGURE, 0},
                                           [WHEN] = {"when", KP_GRID_WORD, 0},
                                           [CALL] = {"call", KP_GRID_FIGURE, 0},
                                           [PATH] = {"of", KP_GRID_PATH, 0},
                                           [SOURCE] = {"source", KP_GRID_PATH, 1},
                                           {0}};
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  for (size_t i = 0; i < count && i < view->options.top; i++) {
    const kp_non_finite *it = &items[i];
    kp_grid_row(&grid);
    kp_grid_format(&grid, RANK, KP_PLAIN, "%u", it->rank);
    kp_cell_label(&grid, VIEW, KP_PLAIN, it->view);
    kp_grid_set(&grid, VALUE, KP_PLAIN, it->value);
    kp_grid_format(&grid, INDEX, KP_PLAIN, "%" PRIu64, it->index);
    kp_grid_set(&grid, WHEN, KP_PLAIN, kp_non_finite_wordings[it->moment].preposition);
    kp_grid_format(&grid, CALL, KP_PLAIN, "%" PRIu64, it->call);
    kp_cell_path(view, &grid, PATH, it->node);
    kp_grid_set(&grid, SOURCE, KP_CYAN, source_of(view, it, false).text);
  }
  bool has_doubtful = count > 0 && items[count - 1].may_be_integer;
  kp_print_top(&grid, count,
               has_doubtful ? "Others, by the hosts' clocks, with possible integers last"
                            : "Later, by the hosts' clocks");
}

void kp_print_non_finite(kp_text_view *view) {
  const kp_screen *screen = &view->screen;
  kp_non_finite_list list = kp_non_finite_of(view->profile);
  kp_view_begin(view);
  if (list.count > 0) {
    print_first(view, &list.items[0]);
    print_later(view, list.items + 1, list.count - 1);
    fputc('\n', screen->out);
    kp_screen_say(screen, KP_DIM,
                  "Kokkos gives no element type or shape. The Views were read as %s, and an index "
                  "counts elements in memory.",
                  list.items[0].type);
  } else if (view->options.filtered) {
    kp_screen_heading(screen, "No NaN or infinity was found in the selected paths.");
  } else if (list.checked_views == 0) {
    kp_screen_heading(screen, "Nothing was checked: KPMPI_CHECK matched no View that can be read.");
  } else {
    kp_screen_heading(screen, "No NaN or infinity was found in %s scans of %s View%s.",
                      kp_count((double)list.scans).text, kp_count((double)list.checked_views).text,
                      list.checked_views == 1 ? "" : "s");
  }
  kp_view_end(view);
  free(list.items);
}
