/* What a team asks of the gate: its thresholds, and the rules file (see docs/compare.md). */
#ifndef KP_RULES_H
#define KP_RULES_H

#include <cjson/cJSON.h>
#include <regex.h>
#include <stdint.h>
#include <time.h>

#include "formats/base/error.h"

enum { KP_PATTERN_MAX_STEPS = 62 };

typedef struct {
  char *place;                       /* "rules[2]", for messages */
  char *steps[KP_PATTERN_MAX_STEPS]; /* a label in which * is any text, or "**" for any number of
                                        levels */
  size_t step_count;                 /* 0 for every path */
  bool anchored;                     /* the first step is at the top of the tree */
  char *metric;                      /* NULL for all */
  double threshold;                  /* a fraction, or NAN */
  double budget;                     /* seconds, bytes or a count; or NAN */
  bool ignore;
  char expired[sizeof "2024-12-31"]; /* its last day if that has passed, else "" */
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
  time_t now; /* the moment against which rules expire */
} kp_rules;

enum { KP_MOST_THRESHOLD_PCT = 1000000 };

/* The start of a "metric" that is a factor of the efficiency. */
#define KP_EFFICIENCY_PREFIX "efficiency."

/* Whether the rule is about such a factor, and so about no path. */
bool kp_is_efficiency_rule(const kp_path_rule *rule);

#define KP_GATE_DEFAULTS ((kp_rules){.threshold = 0.10, .min_share = 0.01})

/* Adds what a parsed rules file says to `rules`, which holds the defaults. False with an error that
 * names the entry. Free the rules with kp_rules_free either way. */
bool kp_rules_parse(kp_rules *rules, const cJSON *file, kp_error *error);
void kp_rules_free(kp_rules *rules);

/* The label after every rename. The caller frees it. Sets `matched` for
 * each rename that found something. */
char *kp_rules_rename(const kp_rules *rules, const char *label, bool *matched);

/* A path is matched one label at a time: a state holds a bit for each step that may come next. */
uint64_t kp_pattern_start(const kp_path_rule *rule);
uint64_t kp_pattern_advance(const kp_path_rule *rule, uint64_t state, const char *label);

static inline bool kp_pattern_matched(const kp_path_rule *rule, uint64_t state) {
  return state >> rule->step_count & 1;
}

#endif
