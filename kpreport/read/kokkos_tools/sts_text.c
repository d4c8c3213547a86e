/* space-time-stack's report in a job log. Lines may carry a CI system's prefix, and other output
 * may stand between them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/line.h"
#include "formats/model/cell.h"
#include "formats/model/tree.h"
#include "kpreport/read/kokkos_tools/job_log.h"
#include "kpreport/read/kokkos_tools/lines.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/space_time_stack.h"
#include "kpreport/read/kokkos_tools/sts_memory.h"
#include "kpreport/read/kokkos_tools/sts_row.h"

#define BEGIN "BEGIN KOKKOS PROFILING REPORT"
#define TOP_DOWN "TOP-DOWN TIME TREE:"

typedef struct {
  kp_sts_tree tree;
  kp_sts_columns columns;
  double wall; /* of the slowest rank, in seconds */
  size_t unread_rows;
  struct {
    size_t indent;
    uint32_t node;
  } ancestors[KP_MAX_PATH];
  size_t depth;
} report_reading;

bool kp_has_sts_report(kp_span text) { return kp_span_find(text, BEGIN); }

/* Only the tree's own indent counts, since a prefix may vary in length. */
static size_t indent_of(const char *line, const char *branch) {
  size_t levels = 0;
  for (; branch - line >= 4 && (!strncmp(branch - 4, "|   ", 4) || !strncmp(branch - 4, "    ", 4));
       branch -= 4) {
    levels++;
  }
  return levels;
}

static bool read_row(report_reading *in, const char *line, char *branch) {
  size_t indent = indent_of(line, branch);
  while (in->depth > 0 && in->ancestors[in->depth - 1].indent >= indent) {
    in->depth--;
  }
  if (in->depth == KP_MAX_PATH) {
    return KP_FAIL(in->tree.error, "its tree passes the limit of %d levels", KP_MAX_PATH);
  }
  uint32_t parent = in->depth ? in->ancestors[in->depth - 1].node : KP_ROOT;
  uint32_t node = KP_NONE;
  kp_sts_entry entry;
  bool skips_a_level = in->depth > 0 && indent > in->ancestors[in->depth - 1].indent + 1;
  if (parent == KP_NONE || skips_a_level ||
      !kp_sts_parse_row(&in->columns, branch + strlen(KP_STS_BRANCH), &entry)) {
    in->unread_rows++;
  } else {
    if (isnan(entry.seconds)) {
      entry.seconds = in->wall * entry.percent / 100;
    }
    node = kp_sts_add(&in->tree, parent, &entry);
    if (node == KP_NONE) {
      return false;
    }
  }
  in->ancestors[in->depth].indent = indent;
  in->ancestors[in->depth++].node = node;
  return true;
}

/* The lines of the top-down tree, with its header. */
static kp_span top_down_part(kp_span report) {
  const char *begin = kp_span_find(report, TOP_DOWN);
  report.begin = begin ? begin : report.end;
  const char *end = kp_span_find(report, "BOTTOM-UP TIME TREE:");
  if (end) {
    report.end = end;
  }
  return report;
}

static bool read_tree(report_reading *in, kp_span text) {
  bool ok = true;
  for (char *line; ok && (line = kp_take_line(&text)); free(line)) {
    char *branch = strstr(line, KP_STS_BRANCH);
    if (branch) {
      ok = read_row(in, line, branch);
    } else if (in->depth == 0) {
      kp_sts_read_header(&in->columns, line);
    } else if (kp_sts_ends_as_row(line)) {
      in->unread_rows++;
    }
  }
  return ok;
}

/* Until October 2017 the report had no line that only MPI adds, so the imbalance has to tell. */
static bool is_of_one_process(kp_span report) {
  if (kp_span_find(report, KP_STS_PEAK_RANK)) {
    return false;
  }
  kp_sts_columns columns = {0};
  kp_span text = top_down_part(report);
  bool balanced = true;
  for (char *line; balanced && (line = kp_take_line(&text)); free(line)) {
    char *row = kp_line_after(line, KP_STS_BRANCH);
    kp_sts_entry entry;
    if (!row) {
      kp_sts_read_header(&columns, line);
    } else if (kp_sts_parse_row(&columns, row, &entry)) {
      /* A row that took no time has an imbalance of "nan". */
      balanced = entry.imbalance_pct == 0 || entry.seconds == 0;
    }
  }
  return balanced;
}

static bool read_report(kp_profile *profile, kp_span report, kp_error *error) {
  report_reading in = {.tree = {profile, is_of_one_process(report), .error = error},
                       .wall = kp_titled_figure(report, "TOTAL TIME: ", " seconds")};
  if (!(in.wall >= 0 && in.wall < KP_MAX_OLD_SECONDS)) {
    return KP_FAIL(error, "its space-time-stack report has no TOTAL TIME");
  }
  if (profile->head.run_ranks > 1 && !in.tree.one_process) {
    return KP_FAIL(error, "its space-time-stack report sums up several ranks, and other ranks have "
                          "reports too: give each a log of its own");
  }
  if (!read_tree(&in, top_down_part(report))) {
    return false;
  }
  /* Rounding to a tenth of a percent adds at most half to the smallest row that is shown. */
  if (in.tree.top_percent > 150) {
    return KP_FAIL(error,
                   "the rows of its space-time-stack report add up to %.0f%%, so it holds lines of "
                   "other reports",
                   in.tree.top_percent);
  }
  /* Open MPI 5 puts the start of one rank's line before the next line of another. */
  if (profile->head.run_ranks > 1 && in.unread_rows > 0) {
    return KP_FAIL(
        error,
        "%zu lines of its space-time-stack report are broken, probably mixed with those of another "
        "rank under one tag. Build space-time-stack with MPI to get one report for all ranks",
        in.unread_rows);
  }
  kp_sts_finish(&in.tree, in.wall);
  kp_sts_read_memory(&in.tree, report);
  if (in.unread_rows > 0) {
    kp_line message = {""};
    kp_line_add(&message, "%zu of the lines of its tree cannot be read", in.unread_rows);
    kp_profile_warn(profile, KP_READER_WARNING_CODE, message.text);
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_DAMAGED);
  }
  return true;
}

/* A row that a rank does not list may have been below the threshold there. Its time is then too
 * small to change the mean, but its calls may be many. */
static void doubt_unlisted_rows(kp_profile *profile, kp_table table, kp_metric time,
                                kp_metric calls) {
  enum { LOW_END = KP_UNKNOWN_MIN | KP_UNKNOWN_MIN_RANK | KP_UNKNOWN_STDDEV };
  for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
    kp_stat counts = kp_get_stat(profile, calls, row);
    if (counts.min == 0) {
      kp_stat times = kp_get_stat(profile, time, row);
      times.unknown |= KP_UNKNOWN_MIN | KP_UNKNOWN_MIN_RANK;
      counts.unknown |= LOW_END | KP_UNKNOWN_MEAN;
      kp_set_stat(profile, time, row, times);
      kp_set_stat(profile, calls, row, counts);
    }
  }
}

kp_profile *kp_read_sts_log(kp_span text, const kp_head *head, kp_error *error) {
  static const kp_log_format format = {.tool = "space-time-stack",
                                       .begin = BEGIN,
                                       .once = TOP_DOWN,
                                       .end = "END KOKKOS PROFILING REPORT",
                                       .read = read_report};
  kp_profile *profile = kp_read_job_log(&format, text, head, error);
  if (profile && profile->head.ranks > 1) {
    doubt_unlisted_rows(profile, KP_TABLE_NODES, KP_NODE_TIME, KP_NODE_CALLS);
    doubt_unlisted_rows(profile, KP_TABLE_LABELS, KP_LABEL_TIME, KP_LABEL_CALLS);
  }
  return profile;
}
