#include "kpreport/load/selection.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/derive.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/filter.h"
#include "kpreport/load/window.h"

static bool compile(regex_t **pattern, const char *option, const char *text) {
  if (!text) {
    return true;
  }
  *pattern = kp_xcalloc(1, sizeof **pattern);
  int code = regcomp(*pattern, text, REG_EXTENDED | REG_NOSUB);
  if (code != 0) {
    char cause[256];
    regerror(code, *pattern, cause, sizeof cause);
    kp_complain("--%s '%s' is not a regular expression: %s", option, text, cause);
  }
  return code == 0;
}

static void free_pattern(regex_t *pattern) {
  if (pattern) {
    regfree(pattern);
  }
  free(pattern);
}

static bool take_number(const char **at, unsigned long *number) {
  *at += strspn(*at, " ");
  char *end = NULL;
  bool found = isdigit((unsigned char)**at);
  *number = strtoul(*at, &end, 10);
  *at = end + strspn(end, " ");
  return found;
}

/* Fills `set` with the ranks of `run` that a list such as "0,4-7" names. */
static bool parse_ranks(const char *text, const kp_run *run, kp_rank_set *set, kp_error *error) {
  /* A run that does not know its size has no rank files, which loading it will say. */
  *set = kp_rank_set_new(kp_run_size(run) ? kp_run_size(run) : KP_MAX_RANKS);
  const char *at = text;
  do {
    unsigned long first = 0;
    bool ok = take_number(&at, &first);
    unsigned long last = first;
    if (ok && *at == '-') {
      at++;
      ok = take_number(&at, &last);
    }
    if (!ok || last < first || (*at && *at != ',')) {
      return KP_FAIL(error, "--ranks: '%s' is not a list of ranks such as 0,4-7", text);
    }
    if (last >= set->size) {
      return KP_FAIL(error, "--ranks: the run has no rank %lu; its last is %u", last,
                     set->size - 1);
    }
    for (unsigned long rank = first; rank <= last; rank++) {
      kp_rank_set_add(set, (uint32_t)rank);
    }
  } while (*at++);
  return true;
}

static kp_profile *narrow(kp_profile *profile, void *context) {
  const kp_selection *selection = context;
  if (selection->span.end > 0) {
    kp_profile *window = kp_profile_window(profile, &selection->span);
    kp_profile_free(profile);
    profile = window;
  }
  if (selection->focus || selection->ignore) {
    kp_profile *kept = kp_profile_filter(profile, selection->focus, selection->ignore);
    kp_profile_free(profile);
    profile = kept;
  }
  return profile;
}

bool kp_run_find_span(const kp_run *run, const kp_period *period, kp_bin_span *span,
                      kp_error *error) {
  kp_profile *whole = kp_run_load(run, &(kp_load_options){.quiet = true}, error);
  if (!whole) {
    return false;
  }
  kp_error cause;
  bool found = kp_find_span(whole, period, span, &cause);
  if (!found) {
    kp_error_set(error, "cannot take a part of %s: %s", kp_run_name(run), cause.text);
  }
  kp_profile_free(whole);
  return found;
}

kp_profile *kp_run_load_period(const kp_run *run, const kp_period *period, bool quiet,
                               kp_error *error) {
  kp_selection selection = {0};
  if (kp_period_is_part(period) && !kp_run_find_span(run, period, &selection.span, error)) {
    kp_bin_span_free(&selection.span);
    return NULL;
  }
  kp_load_options options = {.transform = narrow, .context = &selection, .quiet = quiet};
  kp_profile *profile = kp_run_load(run, &options, error);
  if (profile && selection.span.end > 0) {
    kp_window_finish(profile, &selection.span);
  }
  kp_bin_span_free(&selection.span);
  return profile;
}

static bool prepare(kp_selection *selection, kp_narrowing given) {
  *selection = (kp_selection){.given = given, .options.context = selection};
  if (given.focus || given.ignore || kp_period_is_part(&given.period)) {
    selection->options.transform = narrow;
  }
  selection->options.removes_nodes = given.focus || given.ignore;
  return compile(&selection->focus, "focus", given.focus) &&
         compile(&selection->ignore, "ignore", given.ignore);
}

static bool choose_run(kp_selection *selection, const kp_run *run) {
  const kp_narrowing *given = &selection->given;
  selection->run = run;
  selection->options.ranks = given->ranks ? &selection->ranks : NULL;
  selection->by_rank = given->ranks || kp_run_has_ranks(run);
  kp_rank_set_free(&selection->ranks);
  selection->ranks = (kp_rank_set){0};
  kp_bin_span_free(&selection->span);
  kp_error error;
  if ((given->ranks && !parse_ranks(given->ranks, run, &selection->ranks, &error)) ||
      (kp_period_is_part(&given->period) &&
       !kp_run_find_span(run, &given->period, &selection->span, &error))) {
    kp_complain("%s", error.text);
    return false;
  }
  return true;
}

bool kp_selection_open(kp_selection *selection, const char *const *paths, size_t count,
                       kp_narrowing given) {
  if (!prepare(selection, given)) {
    return false;
  }
  kp_error error;
  if (!kp_find_newest(paths, count, &selection->list, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  const kp_run *newest = selection->list.runs[selection->list.count - 1];
  if (selection->list.count > 1) {
    kp_note("using the newest of %zu runs, %s", selection->list.count, kp_run_name(newest));
  }
  return choose_run(selection, newest);
}

bool kp_selection_each_run(const char *const *paths, size_t count, kp_narrowing given,
                           kp_run_visit *visit, void *context) {
  kp_selection selection;
  kp_error error;
  bool ok = prepare(&selection, given);
  if (ok && !kp_find_runs(paths, count, &selection.list, &error)) {
    kp_complain("%s", error.text);
    ok = false;
  }
  for (size_t i = 0; ok && i < selection.list.count; i++) {
    const kp_run *run = selection.list.runs[i];
    kp_profile *profile = choose_run(&selection, run) ? kp_selection_load(&selection, 0) : NULL;
    ok = profile != NULL;
    if (ok) {
      visit(profile, kp_run_name(run), context);
    }
    kp_profile_free(profile);
  }
  kp_selection_close(&selection);
  return ok;
}

void kp_selection_close(kp_selection *selection) {
  free_pattern(selection->focus);
  free_pattern(selection->ignore);
  kp_rank_set_free(&selection->ranks);
  kp_bin_span_free(&selection->span);
  kp_run_list_free(&selection->list);
}

/* Leaves in the table of labels only what the nodes down to `depth` add to it. */
static void limit_labels(kp_profile *profile, size_t depth) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_key *keys = profile->tables[KP_TABLE_NODES].keys;
  kp_key *real_keys = memcpy(kp_xcalloc(count, sizeof *keys), keys, count * sizeof *keys);
  uint32_t *depths = kp_xcalloc(count, sizeof *depths);
  /* The table of labels leaves out marks, so deeper nodes pass as marks while it is made. */
  for (uint32_t node = 1; node < count; node++) {
    depths[node] = depths[keys[node].node] + 1;
    if (depths[node] > depth) {
      keys[node].tag = KP_KIND_MARK;
    }
  }
  kp_check_memory(kp_derive_labels(profile));
  memcpy(keys, real_keys, count * sizeof *keys);
  free(real_keys);
  free(depths);
}

/* One reading of the run, and what it does to each rank after the patterns. */
typedef struct {
  const kp_selection *selection;
  size_t depth;
  void (*visit)(const kp_profile *rank, void *context);
  void *context;
} pass;

static kp_profile *prepare_rank(kp_profile *rank, void *context) {
  const pass *reading = context;
  if (reading->selection->options.transform) {
    rank = narrow(rank, (void *)reading->selection);
  }
  if (reading->depth) {
    limit_labels(rank, reading->depth);
  }
  if (!reading->visit || rank->head.ranks > 1) {
    return rank;
  }
  reading->visit(rank, reading->context);
  /* An empty profile spares the loader its merge. */
  kp_profile *empty = kp_allocated(kp_profile_new(&rank->head));
  kp_profile_free(rank);
  return empty;
}

static kp_profile *load(pass reading) {
  const kp_selection *selection = reading.selection;
  kp_load_options options = {.ranks = selection->options.ranks,
                             .transform = prepare_rank,
                             .context = &reading,
                             .removes_nodes = selection->options.removes_nodes,
                             .quiet = reading.visit};
  kp_error error;
  kp_profile *profile = kp_run_load(selection->run, &options, &error);
  if (!profile) {
    kp_complain("%s", error.text);
    return NULL;
  }
  if ((selection->focus || selection->ignore) && !options.quiet &&
      kp_row_count(profile, KP_TABLE_NODES) == 1) {
    kp_warn("no label is left after --focus and --ignore");
  }
  if (selection->span.end > 0) {
    kp_window_finish(profile, &selection->span);
  }
  return profile;
}

kp_profile *kp_selection_load(const kp_selection *selection, size_t depth) {
  return load((pass){.selection = selection, .depth = depth});
}

bool kp_selection_revisit(const kp_selection *selection,
                          void (*visit)(const kp_profile *rank, void *context), void *context) {
  kp_profile *empty = load((pass){selection, 0, visit, context});
  bool ok = empty != NULL;
  kp_profile_free(empty);
  return ok;
}
