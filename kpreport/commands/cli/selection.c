#include "kpreport/commands/cli/selection.h"

#include <stdlib.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/rank_list.h"
#include "kpreport/load/filter.h"

const kp_option kp_selection_options[] = {
    {"focus", "REGEX",
     "Keep only the labels that match, all beneath them, and the regions that lead to them.", 0},
    {"ignore", "REGEX", "Leave out the labels that match, and all beneath them.", 0},
    {"ranks", "LIST", "Use only these ranks, as in 0,4-7. Needs the rank files.", 0},
    {0}};

typedef struct {
  regex_t compiled;
  bool given;
} pattern;

typedef struct {
  pattern focus;
  pattern ignore;
} patterns;

static bool compile(pattern *into, const kp_args *args, const char *option) {
  const char *text = kp_arg(args, option);
  int code = text ? regcomp(&into->compiled, text, REG_EXTENDED | REG_NOSUB) : 0;
  if (code != 0) {
    char cause[256];
    regerror(code, &into->compiled, cause, sizeof cause);
    kp_complain("--%s '%s' is not a regular expression: %s", option, text, cause);
  }
  into->given = text && code == 0;
  return code == 0;
}

static const regex_t *compiled(const pattern *from) { return from->given ? &from->compiled : NULL; }

static kp_profile *apply_patterns(kp_profile *profile, void *context) {
  const patterns *wanted = context;
  kp_profile *kept =
      kp_profile_filter(profile, compiled(&wanted->focus), compiled(&wanted->ignore));
  kp_profile_free(profile);
  return kept;
}

static bool read_patterns(kp_load_options *options, const kp_args *args) {
  if (!kp_arg(args, "focus") && !kp_arg(args, "ignore")) {
    return true;
  }
  patterns *wanted = calloc(1, sizeof *wanted);
  if (!wanted) {
    kp_complain("out of memory");
    return false;
  }
  options->transform = apply_patterns;
  options->context = wanted;
  return compile(&wanted->focus, args, "focus") && compile(&wanted->ignore, args, "ignore");
}

bool kp_selection_open(kp_selection *selection, const kp_args *args) {
  *selection = (kp_selection){0};
  if (!read_patterns(&selection->options, args)) {
    return false;
  }
  kp_error error;
  if (!kp_find_newest(args->paths, args->path_count, &selection->list, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  selection->run = selection->list.runs[selection->list.count - 1];
  if (selection->list.count > 1) {
    kp_note("using the newest of %zu runs, %s", selection->list.count, kp_run_name(selection->run));
  }
  if (kp_arg(args, "ranks")) {
    selection->options.ranks = &selection->ranks;
    if (!kp_parse_rank_list(kp_arg(args, "ranks"), selection->run, &selection->ranks, &error)) {
      kp_complain("%s", error.text);
      return false;
    }
  }
  return true;
}

void kp_selection_close(kp_selection *selection) {
  patterns *wanted = selection->options.context;
  if (wanted && wanted->focus.given) {
    regfree(&wanted->focus.compiled);
  }
  if (wanted && wanted->ignore.given) {
    regfree(&wanted->ignore.compiled);
  }
  free(wanted);
  kp_rank_set_free(&selection->ranks);
  kp_run_list_free(&selection->list);
  *selection = (kp_selection){0};
}

typedef struct {
  const kp_load_options *first;
  kp_load_step second;
} steps;

static kp_profile *apply_steps(kp_profile *profile, void *context) {
  const steps *both = context;
  if (both->first->transform) {
    profile = both->first->transform(profile, both->first->context);
  }
  return profile ? both->second.transform(profile, both->second.context) : NULL;
}

kp_profile *kp_selection_load_with(const kp_selection *selection, kp_load_step step) {
  steps both = {&selection->options, step};
  kp_load_options options = selection->options;
  options.quiet |= step.quiet;
  if (step.transform) {
    options.transform = apply_steps;
    options.context = &both;
  }
  kp_error error;
  kp_profile *profile = kp_run_load(selection->run, &options, &error);
  if (!profile) {
    kp_complain("%s", error.text);
  } else if (selection->options.transform && !options.quiet &&
             kp_row_count(profile, KP_TABLE_NODES) == 1) {
    kp_warn("no label is left after --focus and --ignore");
  }
  return profile;
}

kp_profile *kp_selection_load(const kp_selection *selection) {
  return kp_selection_load_with(selection, (kp_load_step){0});
}

kp_profile *kp_load_selected(const kp_args *args) {
  kp_selection selection;
  kp_profile *profile = kp_selection_open(&selection, args) ? kp_selection_load(&selection) : NULL;
  kp_selection_close(&selection);
  return profile;
}
