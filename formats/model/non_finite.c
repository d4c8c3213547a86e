#include "formats/model/non_finite.h"

const kp_table_info kp_non_finite_table = {
    .name = "non_finite", .has_node = true, .label = "view", .tag = "rank"};

#define COLUMN(text, how)                                                                          \
  { .name = (text), .rule = KP_RULE_##how, .detail = true }

const kp_metric_info kp_non_finite_columns[KP_NON_FINITE_COLUMNS] = {
    [KP_NON_FINITE_CALL] = COLUMN("call_number", MAX),
    [KP_NON_FINITE_MOMENT] = COLUMN("moment", TEXT),
    [KP_NON_FINITE_INDEX] = COLUMN("index", MAX),
    [KP_NON_FINITE_VALUE] = COLUMN("value", TEXT),
    [KP_NON_FINITE_TYPE] = COLUMN("type", TEXT),
    [KP_NON_FINITE_COUNT] = COLUMN("count", MAX),
    [KP_NON_FINITE_ELEMENTS] = COLUMN("elements", MAX),
    [KP_NON_FINITE_CLOCK] = COLUMN("unix_us", MAX),
    [KP_NON_FINITE_STACK] = COLUMN("stack", TEXT),
};

const kp_non_finite_wording kp_non_finite_wordings[KP_NON_FINITE_MOMENTS] = {
    [KP_NON_FINITE_AFTER] = {"after", "after", "it did not when that call began"},
    [KP_NON_FINITE_BEFORE] = {"before", "before",
                              "it came from outside the checked calls, as from host code or MPI"},
    [KP_NON_FINITE_BY_END] = {"by-end", "by the end of",
                              "earlier work or another thread may have written it"},
};
