/* The table that kp_reader prints, as the kernel timer itself has done since 2026. A row is a name,
 * a type and five figures, of which the first two are seconds and calls:
 *   since 2018   "- NAME" on a line of its own, then " (ParFor) 3.0 10 0.3 85.7 75.0"
 *   early 2018   "NAME (ParFor) 3.0 10 0.3 85.7 75.0"
 *   before       "NAME 3.0 10 0.3 85.7 75.0"
 * Any one character may stand between the figures, and blanks may pad them and the name. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/json_value.h"
#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/job_log.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/lines.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/timer_profile.h"

#define WALL_TIME "Total Execution Time (incl. Kokkos"
#define KERNEL_TIME "Total Time in Kokkos kernels:"
#define KERNEL_CALLS "Total Calls to Kokkos Kernels:"

enum { FIGURES = 5, PADDED_NAME_WIDTH = 100 };

typedef struct {
  kp_profile *profile;
  bool has_types;
  char *name; /* from the last "- NAME" line, until its figures come */
  size_t kernel_rows;
  double kernel_seconds;
  double kernel_calls;
  bool has_stray_line; /* figures without a name */
} table_reading;

bool kp_has_timer_table(kp_span text) { return kp_span_find(text, WALL_TIME); }

/* Reads the figures at the end of the line, and cuts them off. A share of no time is "nan". */
static bool cut_figures(char *line, double figures[FIGURES]) {
  char *end = line + strlen(line);
  char delimiter = ' ';
  for (size_t i = FIGURES; i-- > 0;) {
    char *begin = end;
    while (begin > line && strchr("0123456789.-naif", begin[-1])) {
      begin--;
    }
    char *at = begin;
    if (begin == end || !kp_take_number(&at, "", &figures[i]) || at != end) {
      return false;
    }
    for (end = begin; end > line && end[-1] == ' ';) {
      end--;
    }
    /* With a delimiter other than a blank, the last figure has shown which it is. */
    if (i == FIGURES - 1 && end > line && !strchr("0123456789nf", end[-1])) {
      delimiter = end[-1];
    }
    end -= end > line && end[-1] == delimiter;
  }
  while (end > line && end[-1] == ' ') {
    end--;
  }
  *end = '\0';
  return figures[0] >= 0 && figures[0] < KP_MAX_OLD_SECONDS && figures[1] >= 0;
}

/* Reads the type at the end of the text, and cuts it off. KP_KIND_COUNT if there is none. */
static kp_kind cut_type(char *text) {
  static const struct {
    const char *name;
    kp_kind kind;
  } types[] = {{"(ParFor)", KP_KIND_FOR},
               {"(ParRed)", KP_KIND_REDUCE},
               {"(ParScan)", KP_KIND_SCAN},
               {"(Region)", KP_KIND_REGION}};
  char *open = strrchr(text, '(');
  for (size_t i = 0; open && i < sizeof types / sizeof *types; i++) {
    if (strcasecmp(open, types[i].name) == 0) {
      *(open > text ? open - 1 : open) = '\0';
      return types[i].kind;
    }
  }
  return KP_KIND_COUNT;
}

/* --fixed-width pads a name on its left. */
static const char *unpadded(const char *name) {
  return strlen(name) >= PADDED_NAME_WIDTH ? name + strspn(name, " ") : name;
}

static void add_row(table_reading *in, const char *name, kp_kind kind,
                    const double figures[FIGURES]) {
  kp_timer_add(in->profile, name, strlen(name), kind, kp_whole(figures[1]),
               kp_whole(figures[0] * 1e9L));
  if (kind != KP_KIND_REGION) {
    in->kernel_rows++;
    in->kernel_seconds += figures[0];
    in->kernel_calls += figures[1];
  }
}

static void read_line(table_reading *in, char *line) {
  double figures[FIGURES];
  if (in->has_types && strncmp(line, "- ", 2) == 0) {
    free(in->name);
    in->name = kp_xstrdup(unpadded(line + 2));
    return;
  }
  if (!cut_figures(line, figures)) {
    return;
  }
  kp_kind kind = in->has_types ? cut_type(line) : KP_KIND_FOR;
  if (kind == KP_KIND_COUNT) {
    return;
  }
  if (line[strspn(line, " ")]) {
    add_row(in, line + strspn(line, " "), kind, figures);
  } else if (in->name) {
    add_row(in, in->name, kind, figures);
    free(in->name);
    in->name = NULL;
  } else {
    in->has_stray_line = true;
  }
}

/* The summary's totals show whether every row was read, and no other. */
static bool check_totals(const table_reading *in, kp_span table, kp_error *error) {
  double rounding = 1e-5 * (double)(in->kernel_rows + 1);
  if (!in->has_stray_line && in->kernel_calls == kp_titled_figure(table, KERNEL_CALLS, "") &&
      fabs(in->kernel_seconds - kp_titled_figure(table, KERNEL_TIME, "")) <= rounding) {
    return true;
  }
  if (!in->has_types) {
    return KP_FAIL(error, "the rows of the kernel timer's table do not add up to its summary. "
                          "Before 2018, kp_reader listed regions among the kernels without saying "
                          "which they are: give the .dat files instead");
  }
  return KP_FAIL(error, "the rows of the kernel timer's table do not add up to its summary: lines "
                        "are missing, or are mixed with those of another rank");
}

static bool read_table(kp_profile *profile, kp_span table, kp_error *error) {
  kp_timer_start(profile);
  double wall = kp_titled_figure(table, WALL_TIME, "");
  if (!(wall >= 0 && wall < KP_MAX_OLD_SECONDS)) {
    return KP_FAIL(error, "the kernel timer's table has no Total Execution Time");
  }
  /* The types came with the heading "Kernels:". The summary's last line has that word too. */
  table_reading in = {.profile = profile, .has_types = kp_span_count(table, "Kernels:") > 1};
  /* A CI system or the like may have put a prefix before each line. */
  const char *title = kp_span_find(table, WALL_TIME);
  size_t prefix = (size_t)(title - kp_line_begin(table, title));
  kp_span rest = table;
  bool ok = true;
  for (char *line; ok && (line = kp_take_line(&rest)); free(line)) {
    if (strlen(line) > prefix) {
      read_line(&in, line + prefix);
    }
    ok = kp_old_profile_has_room(profile, error);
  }
  free(in.name);
  if (!ok || !check_totals(&in, table, error)) {
    return false;
  }
  kp_timer_finish(profile, kp_whole(wall * 1e9L), (kp_timer_process){.host = ""});
  if (!in.has_types) {
    kp_profile_warn(
        profile, KP_READER_WARNING_CODE,
        "this table does not give the types of its kernels, so all are shown as parallel_for");
  }
  return true;
}

kp_profile *kp_read_timer_log(kp_span text, const kp_head *head, kp_error *error) {
  static const kp_log_format format = {.tool = "kernel timer",
                                       .begin = "Regions:",
                                       .once = WALL_TIME,
                                       .end = KERNEL_CALLS,
                                       .greeting =
                                           "KokkosP: Simple Kernel Timer Library Initialized",
                                       .read = read_table};
  return kp_read_job_log(&format, text, head, error);
}
