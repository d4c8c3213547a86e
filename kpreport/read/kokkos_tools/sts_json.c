/* space-time-stack's noname.json: a list of entries that name their parents by address. */
#include <math.h>
#include <string.h>

#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/space_time_stack.h"
#include "kpreport/read/kokkos_tools/sts_tree.h"
#include "kpreport/read/report/node_list.h"

/* What does not apply is "N/A". */
static bool read_number(const cJSON *item, const char *key, double *number, kp_error *error) {
  const cJSON *value = kp_member(item, key);
  *number = cJSON_IsNumber(value) ? value->valuedouble : NAN;
  if (value && !cJSON_IsNumber(value) && strcmp(kp_member_text(item, key), "N/A") != 0) {
    return KP_FAIL(error, "\"%s\" is not a number", key);
  }
  return true;
}

static uint32_t add_entry(const cJSON *item, uint32_t parent, void *context) {
  kp_sts_tree *tree = context;
  const char *name = kp_required_text(item, "name", tree->error);
  const char *type = kp_member_text(item, "kernel-type");
  uint32_t kind = kp_kind_find(type, strlen(type));
  if (!name) {
    return KP_NONE;
  }
  if (kind == KP_NONE) {
    kp_error_set(tree->error, "\"%.40s\" is no kernel-type", type);
    return KP_NONE;
  }
  kp_sts_entry entry = {.name = name, .length = strlen(name), .kind = (kp_kind)kind};
  bool ok = read_number(item, "average-time", &entry.seconds, tree->error) &&
            read_number(item, "percent", &entry.percent, tree->error) &&
            read_number(item, "percent-kokkos", &entry.kokkos_pct, tree->error) &&
            read_number(item, "kernels-per-second", &entry.kernels_per_second, tree->error) &&
            read_number(item, "imbalance", &entry.imbalance_pct, tree->error) &&
            read_number(item, "remainder", &entry.remainder_pct, tree->error) &&
            read_number(item, "number-of-calls", &entry.calls, tree->error);
  return ok ? kp_sts_add(tree, parent, &entry) : KP_NONE;
}

bool kp_read_sts_json(kp_profile *profile, kp_span text, kp_error *error) {
  static const char *const keys[] = {KP_STS_JSON_KEY, NULL};
  kp_sts_tree tree = {.profile = profile, .error = error};
  kp_node_list list = {.parent_key = "parent-id",
                       .orphans_are_top = true,
                       .add = add_entry,
                       .context = &tree,
                       .error = error};
  kp_span entries;
  cJSON *top = kp_span_split(text, keys, &entries, error);
  bool ok = top && kp_node_list_read(&list, entries);
  cJSON_Delete(top);
  kp_node_list_free(&list);
  if (ok) {
    kp_sts_finish(&tree, NAN);
  }
  return ok;
}
