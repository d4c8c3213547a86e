/* What the commands that judge runs share: their options, and the loading and report of a
 * comparison. */
#ifndef KP_CLI_GATE_H
#define KP_CLI_GATE_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/load/selection.h"
#include "kpreport/query/compare/judge.h"

/* --threshold, --min-share, --rules, --strict, --force and --format. */
extern const kp_option kp_gate_options[];

/* Over the defaults in `rules` come those of the file of --rules, then --threshold and --min-share.
 * False after printing an error. Free the rules with kp_rules_free either way. */
bool kp_read_rules(kp_rules *rules, const kp_args *args);

/* Opens `comparison` with that period of the runs of both sides. False with an error if one cannot
 * be read. Free the comparison either way. */
bool kp_load_comparison(kp_comparison *comparison, const kp_rules *rules,
                        const kp_run_list sides[2], const kp_period *period, kp_error *error);

/* Prints a judged comparison in the format of --format, and returns the exit status. */
int kp_report_comparison(const kp_comparison *comparison, const kp_args *args);

#endif
