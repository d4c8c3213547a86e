/* space-time-stack's report in a job log. Lines may carry the launcher's or a CI system's prefix,
 * and other output may stand between them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"
#include "formats/model/tree.h"
#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/space_time_stack.h"
#include "kpreport/read/kokkos_tools/sts_tree.h"

#define BEGIN "BEGIN KOKKOS PROFILING REPORT"
#define END "END KOKKOS PROFILING REPORT"
#define BRANCH "|-> "
#define PEAK_RANK "MPI RANK WITH MAX MEMORY:"

typedef enum { IN_HEAD, IN_TOP_DOWN, IN_BOTTOM_UP, IN_SPACE } section;

typedef struct {
  kp_sts_tree tree;
  section in;
  double wall;
  size_t unread; /* entries of the tree */
  struct {
    size_t column;
    uint32_t node;
  } open[KP_MAX_PATH];
  size_t depth;
  uint32_t space; /* its name */
  uint32_t space_row;
  uint64_t unlisted; /* of the space's peak */
  uint32_t listed;
  uint32_t first_listed;
} log_reading;

static const char *find(const char *at, const char *end, const char *text) {
  return memmem(at, (size_t)(end - at), text, strlen(text));
}

bool kp_has_sts_report(const char *text, size_t size) { return find(text, text + size, BEGIN); }

static char *after(char *line, const char *text) {
  char *found = strstr(line, text);
  return found ? found + strlen(text) : NULL;
}

/* Reads a number that is followed by `unit`; else leaves *at alone. */
static bool take(char **at, const char *unit, double *number) {
  char *end = NULL;
  double value = strtod(*at, &end);
  if (end == *at || strncmp(end, unit, strlen(unit)) != 0) {
    return false;
  }
  *number = value;
  *at = end + strlen(unit);
  return true;
}

/* Older versions have fewer columns: no remainder and rate, and before that no share in Kokkos. */
static bool parse_entry(char *at, kp_sts_entry *entry) {
  double percents[4];
  size_t count = 0;
  if (!take(&at, " sec ", &entry->seconds)) {
    return false;
  }
  while (count < 4 && take(&at, "% ", &percents[count])) {
    count++;
  }
  at += strspn(at, "-");
  double rate = 0;
  if (count < 2 || (count == 4 && !take(&at, " ", &rate)) || !take(&at, " ", &entry->calls)) {
    return false;
  }
  char *open = strrchr(at, '[');
  char *close = open && open > at ? strchr(open, ']') : NULL;
  uint32_t kind = close ? kp_kind_find(open + 1, (size_t)(close - open - 1)) : KP_NONE;
  if (kind == KP_NONE) {
    return false;
  }
  entry->name = at;
  entry->length = (size_t)(open - 1 - at);
  entry->kind = (kp_kind)kind;
  entry->percent = percents[0];
  entry->imbalance_pct = percents[count == 2 ? 1 : 2];
  entry->remainder_pct = count == 4 ? percents[3] : NAN;
  return true;
}

static bool read_entry(log_reading *log, char *line, char *figures) {
  /* Only the tree's own indent counts: a prefix may vary in length. */
  const char *indent = figures - strlen(BRANCH);
  size_t column = 0;
  for (; indent - line >= 4 && (!strncmp(indent - 4, "|   ", 4) || !strncmp(indent - 4, "    ", 4));
       indent -= 4) {
    column++;
  }
  while (log->depth > 0 && log->open[log->depth - 1].column >= column) {
    log->depth--;
  }
  if (log->depth == KP_MAX_PATH) {
    return KP_FAIL(log->tree.error, "its tree passes the limit of %d levels", KP_MAX_PATH);
  }
  uint32_t parent = log->depth ? log->open[log->depth - 1].node : KP_ROOT;
  uint32_t node = KP_NONE;
  kp_sts_entry entry;
  if (parent == KP_NONE || !parse_entry(figures, &entry)) {
    log->unread++;
  } else if ((node = kp_sts_add(&log->tree, parent, &entry)) == KP_NONE) {
    return false;
  }
  log->open[log->depth].column = column;
  log->open[log->depth++].node = node;
  return true;
}

/* The list gives tenths of a percent and drops what is smaller, and still has to add up. */
static void close_space(log_reading *log) {
  kp_profile *profile = log->tree.profile;
  if (log->space_row != KP_NONE && log->unlisted > 0) {
    uint64_t peak = kp_get_stat(profile, KP_SPACE_PEAK, log->space_row).max;
    kp_key other = {KP_ROOT, kp_intern_text(profile, KP_OTHER_LABEL), log->space};
    bool rounding = (double)log->unlisted <= (double)peak * log->listed / 2000;
    kp_put(profile, KP_ALLOC_AT_PEAK_BYTES,
           rounding ? log->first_listed : kp_row_add(profile, KP_TABLE_ALLOCS, other),
           log->unlisted);
  }
  log->space_row = KP_NONE;
  log->listed = 0;
}

/* Labels may hold "/" too, so the path is what matches the tree. */
static void read_allocation(log_reading *log, char *name, double percent) {
  kp_profile *profile = log->tree.profile;
  uint32_t node = KP_ROOT;
  int tries = 0;
  for (char *slash = name; tries++ < KP_MAX_DEPTH && (slash = strchr(slash, '/')); slash++) {
    *slash = '\0';
    uint32_t child = kp_child_find(profile, node, name);
    *slash = '/';
    name = child == KP_NONE ? name : slash + 1;
    node = child == KP_NONE ? node : child;
  }
  kp_key key = {node, kp_intern_text(profile, name), log->space};
  uint32_t row = kp_row_add(profile, KP_TABLE_ALLOCS, key);
  double peak = (double)kp_get_stat(profile, KP_SPACE_PEAK, log->space_row).max;
  uint64_t bytes = kp_whole(peak * percent / 100);
  bytes = bytes < log->unlisted ? bytes : log->unlisted;
  kp_put(profile, KP_ALLOC_AT_PEAK_BYTES, row, bytes);
  kp_put(profile, KP_ALLOC_AT_PEAK_COUNT, row, 1);
  log->unlisted -= bytes;
  log->first_listed = log->listed++ ? log->first_listed : row;
}

static void read_space_line(log_reading *log, char *line) {
  kp_profile *profile = log->tree.profile;
  double figure = 0;
  char *at = NULL;
  if ((at = after(line, "MAX MEMORY ALLOCATED:")) && take(&at, " kB", &figure) && figure > 0) {
    kp_stat peak = kp_sts_stat(&log->tree, NAN, figure * 1024);
    log->space_row = kp_row_add(profile, KP_TABLE_SPACES, (kp_key){0, 0, log->space});
    log->unlisted = peak.max;
    kp_set_stat(profile, KP_SPACE_PEAK, log->space_row, peak);
  } else if (log->space_row == KP_NONE) {
    return;
  } else if ((at = after(line, PEAK_RANK)) && take(&at, "", &figure) && figure < KP_MAX_RANKS) {
    kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, log->space_row);
    peak.max_rank = (uint32_t)kp_whole(figure);
    peak.unknown &= ~(uint32_t)KP_UNKNOWN_MAX_RANK;
    kp_set_stat(profile, KP_SPACE_PEAK, log->space_row, peak);
  } else if ((at = strstr(line, "% "))) {
    while (at > line && strchr("0123456789.", at[-1])) {
      at--;
    }
    if (at - line >= 2 && strncmp(at - 2, "  ", 2) == 0 && take(&at, "% ", &figure)) {
      read_allocation(log, at, figure);
    }
  }
}

static bool read_line(log_reading *log, char *line) {
  char *at = after(line, BRANCH);
  char *space_end = NULL;
  if (at) {
    return log->in != IN_TOP_DOWN || read_entry(log, line, at);
  }
  if (log->in == IN_HEAD && (at = after(line, "TOTAL TIME:"))) {
    take(&at, " seconds", &log->wall);
  } else if (strstr(line, "TOP-DOWN TIME TREE:")) {
    log->in = IN_TOP_DOWN;
  } else if (strstr(line, "BOTTOM-UP TIME TREE:")) {
    log->in = IN_BOTTOM_UP;
  } else if ((at = after(line, "KOKKOS ")) && (space_end = strstr(at, " SPACE:"))) {
    close_space(log);
    *space_end = '\0';
    log->space = kp_intern_text(log->tree.profile, kp_sts_space(at));
    log->in = IN_SPACE;
  } else if (log->in == IN_SPACE) {
    read_space_line(log, line);
  }
  return kp_old_profile_has_room(log->tree.profile, log->tree.error);
}

static bool read_lines(log_reading *log, const char *begin, const char *end) {
  bool ok = true;
  for (const char *at = begin; ok && at < end;) {
    const char *stop = at;
    while (stop < end && *stop != '\n' && *stop != '\r') {
      stop++;
    }
    size_t length = (size_t)(stop - at);
    while (length > 0 && (at[length - 1] == ' ' || at[length - 1] == '\t')) {
      length--;
    }
    char *line = strndup(at, length);
    ok = line ? read_line(log, line) : KP_FAIL(log->tree.error, "out of memory");
    free(line);
    at = stop < end ? stop + 1 : end;
  }
  close_space(log);
  return ok;
}

/* Returns how many reports begin in the text, and narrows it to the last that ends. */
static size_t find_last_report(const char **begin, const char **end) {
  const char *text_end = *end;
  size_t count = 0;
  *end = NULL;
  for (const char *at = find(*begin, text_end, BEGIN), *next = NULL; at; at = next, count++) {
    next = find(at + 1, text_end, BEGIN);
    const char *stop = find(at, next ? next : text_end, END);
    *begin = stop ? at : *begin;
    *end = stop ? stop : *end;
  }
  return count;
}

static void warn_of_gaps(kp_profile *profile, size_t reports, size_t unread) {
  char message[160];
  if (reports > 1) {
    snprintf(message, sizeof message, "the log holds %zu reports; this is the last whole one",
             reports);
    kp_profile_warn(profile, KP_READER_WARNING_CODE, message);
  }
  if (unread > 0) {
    snprintf(message, sizeof message, "%zu of the lines of its tree cannot be read", unread);
    kp_profile_warn(profile, KP_READER_WARNING_CODE, message);
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_DAMAGED);
  }
}

bool kp_read_sts_text(kp_profile *profile, const char *text, size_t size, kp_error *error) {
  const char *end = text + size;
  size_t reports = find_last_report(&text, &end);
  if (!end) {
    return KP_FAIL(error, "truncated: its space-time-stack report has no end");
  }
  log_reading log = {.tree = {profile, !find(text, end, PEAK_RANK), .error = error},
                     .wall = NAN,
                     .space_row = KP_NONE};
  if (!read_lines(&log, text, end)) {
    return false;
  }
  if (!(log.wall >= 0 && log.wall < 1e9)) {
    return KP_FAIL(error, "its space-time-stack report has no TOTAL TIME");
  }
  kp_sts_finish(&log.tree, log.wall);
  profile->unknown[KP_SPACE_PEAK] = false;
  profile->unknown[KP_ALLOC_AT_PEAK_BYTES] = false;
  profile->unknown[KP_ALLOC_AT_PEAK_COUNT] = false;
  warn_of_gaps(profile, reports, log.unread);
  return true;
}
