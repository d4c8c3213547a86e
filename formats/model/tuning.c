#include "formats/model/tuning.h"

const kp_table_info kp_tuning_table = {
    .name = "tuning", .has_node = true, .label = "subject", .tag = "choice", .tag_is_text = true};

#define COLUMN(text, what, how)                                                                    \
  { .name = (text), .unit = KP_UNIT_##what, .rule = KP_RULE_##how, .detail = true }

const kp_metric_info kp_tuning_columns[KP_TUNING_COLUMNS] = {
    [KP_TUNING_TRIALS] = COLUMN("trials", COUNT, SUM),
    [KP_TUNING_TRIAL_TIME] = COLUMN("trial_time", NS, SUM),
    [KP_TUNING_FASTEST] = COLUMN("fastest", NS, MIN),
    [KP_TUNING_CHOSEN] = COLUMN("chosen_ranks", COUNT, SUM),
    [KP_TUNING_FROM_FILE] = COLUMN("from_file_ranks", COUNT, SUM),
    [KP_TUNING_CHOSEN_TIME] = COLUMN("chosen_time", NS, SUM),
    [KP_TUNING_DEFAULT_TIME] = COLUMN("default_time", NS, SUM),
    [KP_TUNING_SETTLED_CALLS] = COLUMN("settled_calls", COUNT, SUM),
};
