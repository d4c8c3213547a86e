/* What a team asks of the gate: the options, and the file of --rules (see docs/compare.md). The
 * caller frees the rules with kp_rules_free, whatever reading them returned. */
#ifndef KP_RULES_H
#define KP_RULES_H

#include <regex.h>

#include "kpreport/commands/cli/args.h"
#include "kpreport/query/compare/measure.h"

enum { KP_PATTERN_MAX_STEPS = 62, KP_RULE_WALL = 1 << KP_MEASURE_COUNT };

typedef struct {
  char *place;                       /* "rules[2]", for messages */
  char *steps[KP_PATTERN_MAX_STEPS]; /* a label in which * is any text, or "**" for any number of
                                        levels */
  size_t step_count;                 /* 0 for every path */
  bool anchored;                     /* the first step is at the top of the tree */
  unsigned measures;                 /* a bit for each kp_measure, and KP_RULE_WALL */
  double threshold;                  /* a fraction, or NAN */
  double budget;                     /* or NAN */
  bool ignore;
} kp_path_rule;

typedef struct {
  char *place;
  regex_t pattern;
  char *replacement;
} kp_rename;

typedef struct {
  double threshold; /* fractions, not percentages */
  double min_share;
  kp_path_rule *paths;
  size_t path_count;
  kp_rename *renames;
  size_t rename_count;
} kp_rules;

#define KP_GATE_DEFAULTS ((kp_rules){.threshold = 0.10, .min_share = 0.01})

/* Over the defaults in *rules come those of the file of --rules, then --threshold and --min-share.
 * False after printing an error. */
bool kp_rules_read(kp_rules *rules, const kp_args *args);
void kp_rules_free(kp_rules *rules);

/* The label after every rename. The caller frees it; NULL when out of memory. Sets `matched` for
 * each rename that found something. */
char *kp_rules_rename(const kp_rules *rules, const char *label, bool *matched);

/* A path is matched one label at a time: a state holds a bit for each step that may come next. */
uint64_t kp_pattern_start(const kp_path_rule *rule);
uint64_t kp_pattern_advance(const kp_path_rule *rule, uint64_t state, const char *label);

static inline bool kp_pattern_matched(const kp_path_rule *rule, uint64_t state) {
  return state >> rule->step_count & 1;
}

#endif
