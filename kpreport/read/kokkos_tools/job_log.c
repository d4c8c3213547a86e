#include "kpreport/read/kokkos_tools/job_log.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/line.h"
#include "formats/model/cell.h"
#include "formats/model/merge.h"
#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/lines.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/rank_tags.h"

#define HOW_TO_TAG "run with srun -l, mpiexec -l or mpirun --tag-output"

/* The reports in the output of one rank, or in a log without tags. */
typedef struct {
  kp_span *whole; /* those that end, in order */
  size_t whole_count;
  size_t count; /* of all that begin */
} report_list;

/* What is to be read: a report for each rank, empty for a rank that has none. */
typedef struct {
  kp_span *reports;
  uint32_t ranks;
  size_t runs; /* how many the log holds */
} selection;

/* The next line that is nothing but the mark, after any prefix; NULL if there is none. */
static const char *find_begin(kp_span text, const char *mark) {
  for (; mark && (text.begin = kp_span_find(text, mark)); text.begin += strlen(mark)) {
    const char *next = text.begin + strlen(mark);
    while (next < text.end && (*next == ':' || *next == ' ')) {
      next++;
    }
    if (next == text.end || *next == '\n' || *next == '\r') {
      return text.begin;
    }
  }
  return NULL;
}

/* False with an error if reports overlap. The caller frees list->whole either way. */
static bool list_reports(const kp_log_format *format, kp_span text, report_list *list,
                         kp_error *error) {
  *list = (report_list){0};
  bool has_begins = find_begin(text, format->begin) != NULL;
  for (const char *end; (end = kp_span_find(text, format->end));) {
    kp_span report = {text.text, text.begin, end};
    size_t begins = 0;
    for (const char *begin; (begin = find_begin(report, format->begin)); begins++) {
      report.begin = begin + strlen(format->begin);
    }
    if ((has_begins && begins == 0) || kp_span_count(report, format->once) > 1) {
      return KP_FAIL(
          error,
          "the %s reports of several ranks are interleaved, and their lines have no prefix "
          "that tells the ranks apart: " HOW_TO_TAG,
          format->tool);
    }
    report.end = kp_line_end(text, end);
    list->whole = kp_xgrow(list->whole, list->whole_count, sizeof report);
    list->whole[list->whole_count++] = report;
    list->count += has_begins ? begins : 1;
    text.begin = report.end;
  }
  list->count += find_begin(text, format->begin) != NULL;
  return true;
}

/* How many of the last reports are known to be of processes that ran at the same time: all of them
 * greeted before the first of them reported. */
static size_t concurrent_reports(const kp_log_format *format, kp_span text,
                                 const report_list *list) {
  for (size_t first = list->whole_count; format->greeting && first-- > 0;) {
    kp_span before = {text.text, first ? list->whole[first - 1].end : text.begin,
                      list->whole[first].end};
    size_t greetings = kp_span_count(before, format->greeting);
    if (greetings > 0) {
      return greetings == list->whole_count - first ? greetings : 1;
    }
  }
  return 1;
}

static bool fail_for_truncation(const kp_log_format *format, kp_error *error) {
  return KP_FAIL(error, "truncated: its %s report has no end", format->tool);
}

static bool select_untagged(const kp_log_format *format, kp_span text, selection *chosen,
                            kp_error *error) {
  report_list list;
  bool ok = list_reports(format, text, &list, error);
  if (ok && list.whole_count == 0) {
    ok = fail_for_truncation(format, error);
  } else if (ok) {
    size_t ranks = concurrent_reports(format, text, &list);
    *chosen =
        (selection){kp_xcalloc(ranks, sizeof(kp_span)), (uint32_t)ranks, list.count - ranks + 1};
    memcpy(chosen->reports, list.whole + list.whole_count - ranks, ranks * sizeof(kp_span));
  }
  free(list.whole);
  return ok;
}

static kp_span span_of_output(const kp_rank_outputs *outputs, uint32_t rank) {
  return kp_span_of(outputs->texts[rank].data, outputs->texts[rank].size);
}

/* Takes each rank's report of the last run in which some rank ended one. */
static bool select_from_lists(const kp_log_format *format, const report_list *lists,
                              selection *chosen, kp_error *error) {
  size_t whole_runs = 0;
  for (uint32_t rank = 0; rank < chosen->ranks; rank++) {
    if (lists[rank].count > 0 && chosen->runs > 0 && lists[rank].count != chosen->runs) {
      return KP_FAIL(error,
                     "it holds %s reports of several runs with different ranks: give each run a "
                     "log of its own",
                     format->tool);
    }
    if (lists[rank].count > 0) {
      chosen->runs = lists[rank].count;
    }
    if (lists[rank].whole_count > whole_runs) {
      whole_runs = lists[rank].whole_count;
    }
  }
  if (whole_runs == 0) {
    return fail_for_truncation(format, error);
  }
  for (uint32_t rank = 0; rank < chosen->ranks; rank++) {
    if (lists[rank].whole_count == whole_runs) {
      chosen->reports[rank] = lists[rank].whole[whole_runs - 1];
    }
  }
  return true;
}

static bool select_tagged(const kp_log_format *format, const kp_rank_outputs *outputs,
                          selection *chosen, kp_error *error) {
  report_list *lists = kp_xcalloc(outputs->count, sizeof *lists);
  *chosen = (selection){.reports = kp_xcalloc(outputs->count, sizeof(kp_span))};
  bool ok = true;
  for (uint32_t rank = 0; ok && rank < outputs->count; rank++) {
    ok = list_reports(format, span_of_output(outputs, rank), &lists[rank], error);
    if (lists[rank].count > 0) {
      chosen->ranks = rank + 1;
    }
  }
  ok = ok && select_from_lists(format, lists, chosen, error);
  for (uint32_t rank = 0; rank < outputs->count; rank++) {
    free(lists[rank].whole);
  }
  free(lists);
  return ok;
}

static kp_profile *merge_reports(const kp_log_format *format, const selection *chosen, kp_head head,
                                 kp_error *error) {
  kp_profile *total = NULL;
  head.run_ranks = chosen->ranks > 1 ? chosen->ranks : 0;
  for (head.first_rank = 0; head.first_rank < chosen->ranks; head.first_rank++) {
    if (!chosen->reports[head.first_rank].begin) {
      continue;
    }
    kp_profile *profile = kp_allocated(kp_profile_new(&head));
    bool was_read = format->read(profile, chosen->reports[head.first_rank], error);
    kp_check_memory(!profile->failed);
    if (!was_read) {
      if (chosen->ranks > 1) {
        kp_error_set(error, "rank %u: %s", head.first_rank, error->text);
      }
      kp_profile_free(profile);
      kp_profile_free(total);
      return NULL;
    }
    if (total) {
      kp_check_memory(kp_profile_merge(total, profile));
      kp_profile_free(profile);
    } else {
      total = profile;
    }
  }
  return total;
}

static void warn_of_what_is_left_out(kp_profile *profile, const selection *chosen) {
  if (chosen->runs > 1) {
    kp_line message = {""};
    kp_line_add(&message, "the log holds %zu reports%s; this is the last whole one%s", chosen->runs,
                chosen->ranks > 1 ? " for each rank" : "",
                chosen->ranks > 1 ? "" : ". If they are the ranks of one job, " HOW_TO_TAG);
    kp_profile_warn(profile, KP_READER_WARNING_CODE, message.text);
  }
  if (profile->head.ranks < chosen->ranks) {
    kp_line message = {""};
    kp_line_add(&message, "the log has a whole report for only %u of %u ranks", profile->head.ranks,
                chosen->ranks);
    kp_profile_warn(profile, KP_READER_WARNING_CODE, message.text);
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_DAMAGED);
  }
}

/* Where rank 0 wrote nothing at all, the numbers are something else, such as those of ctest's
 * tests. The outputs are then put one after the other. */
static kp_span join_outputs(kp_rank_outputs *outputs) {
  for (uint32_t rank = 1; rank < outputs->count; rank++) {
    const kp_buffer *text = &outputs->texts[rank];
    kp_check_memory(text->size == 0 ||
                    kp_buffer_append(&outputs->texts[0], text->data, text->size));
  }
  return span_of_output(outputs, 0);
}

kp_profile *kp_read_job_log(const kp_log_format *format, kp_span log, const kp_head *head,
                            kp_error *error) {
  kp_rank_outputs outputs = kp_sort_by_rank(log, format->once);
  selection chosen = {0};
  bool ok = false;
  if (outputs.count == 0) {
    ok = select_untagged(format, log, &chosen, error);
  } else if (outputs.texts[0].size == 0) {
    ok = select_untagged(format, join_outputs(&outputs), &chosen, error);
  } else {
    ok = select_tagged(format, &outputs, &chosen, error);
  }
  kp_profile *profile = ok ? merge_reports(format, &chosen, *head, error) : NULL;
  if (profile) {
    warn_of_what_is_left_out(profile, &chosen);
  }
  free(chosen.reports);
  kp_rank_outputs_free(&outputs);
  return profile;
}
