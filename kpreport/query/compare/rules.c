/* Reads the rules file. It is strict, because a mistyped key would quietly switch a check off. */
#include "kpreport/query/compare/rules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/model/path.h"
#include "kpreport/base/json_value.h"
#include "kpreport/base/memory.h"

static bool read_number(const cJSON *object, const char *key, double most, double scale,
                        double *value, kp_error *error) {
  const cJSON *member = kp_member(object, key);
  if (!member) {
    return true;
  }
  if (!cJSON_IsNumber(member) || !(member->valuedouble >= 0 && member->valuedouble <= most)) {
    return KP_FAIL(error, "\"%s\" must be a number from 0 to %g, without quotes or a unit", key,
                   most);
  }
  *value = member->valuedouble * scale;
  return true;
}

/* Takes `label`. */
static bool add_step(kp_path_rule *rule, char *label, kp_error *error) {
  if (rule->step_count == KP_PATTERN_MAX_STEPS) {
    free(label);
    return KP_FAIL(error, "a path may have %d labels at most; ** stands for any number",
                   KP_PATTERN_MAX_STEPS);
  }
  rule->steps[rule->step_count++] = label;
  return true;
}

static bool read_path(kp_path_rule *rule, const cJSON *path, kp_error *error) {
  const char *text = cJSON_GetStringValue(path);
  if (text && text[strspn(text, "/")]) {
    rule->anchored = text[0] == '/';
    text += rule->anchored;
    while (*text) {
      if (!add_step(rule, kp_allocated(kp_path_take_label(&text)), error)) {
        return false;
      }
    }
    return true;
  }
  static const char expected[] = "a path must be text such as \"solve/axpy\", or a list of labels";
  if (!cJSON_IsArray(path)) {
    return KP_FAIL(error, expected);
  }
  rule->anchored = true;
  for (const cJSON *label = path->child; label; label = label->next) {
    if (!cJSON_IsString(label)) {
      return KP_FAIL(error, expected);
    }
    if (!add_step(rule, kp_xstrdup(label->valuestring), error)) {
      return false;
    }
  }
  return true;
}

/* A rule holds up to the end of its last day, in UTC. */
static bool read_expiry(kp_path_rule *rule, const cJSON *object, time_t now, kp_error *error) {
  const time_t day = 86400;
  if (!cJSON_IsObject(object) || !kp_member(object, "expires")) {
    return true;
  }
  const char *text = kp_member_text(object, "expires");
  struct tm date = {0};
  char again[32] = "";
  time_t last_day = strptime(text, "%Y-%m-%d", &date) ? timegm(&date) : 0;
  strftime(again, sizeof again, "%Y-%m-%d", &date);
  if (strlen(text) + 1 != sizeof rule->expired || strcmp(again, text) != 0) {
    return KP_FAIL(error, "\"expires\" must be a day of the calendar, written as \"2031-12-31\"");
  }
  if (now >= last_day + day) {
    memcpy(rule->expired, text, sizeof rule->expired);
  }
  return true;
}

bool kp_is_efficiency_rule(const kp_path_rule *rule) {
  return rule->metric &&
         strncasecmp(rule->metric, KP_EFFICIENCY_PREFIX, strlen(KP_EFFICIENCY_PREFIX)) == 0;
}

static bool read_rule(kp_path_rule *rule, const cJSON *object, kp_error *error) {
  static const char *const keys[] = {"path", "metric", "threshold_pct", "budget", "expires", NULL};
  const cJSON *path = kp_member(object, "path");
  const cJSON *metric = kp_member(object, "metric");
  if (!kp_check_keys(object, keys, error) || (path && !read_path(rule, path, error)) ||
      (metric && !kp_required_text(object, "metric", error)) ||
      !read_number(object, "threshold_pct", KP_MOST_THRESHOLD_PCT, 0.01, &rule->threshold, error) ||
      !read_number(object, "budget", 1e19, 1, &rule->budget, error)) {
    return false;
  }
  if (isnan(rule->threshold) && isnan(rule->budget)) {
    return KP_FAIL(error, "needs \"threshold_pct\" or \"budget\"");
  }
  if (!isnan(rule->budget) && !metric) {
    return KP_FAIL(error, "a budget needs a \"metric\"");
  }
  rule->metric = metric ? kp_xstrdup(metric->valuestring) : NULL;
  if (metric && strcasecmp(rule->metric, "wall") == 0 && rule->step_count > 0) {
    return KP_FAIL(error, "the metric wall takes no path; a region's is \"time\"");
  }
  if (kp_is_efficiency_rule(rule) && (path || !isnan(rule->threshold) || rule->budget > 1)) {
    return KP_FAIL(error, "an efficiency takes only a \"budget\": its lowest value, from 0 to 1");
  }
  return true;
}

/* An entry is a path, or an object that holds one. */
static bool read_ignored(kp_path_rule *rule, const cJSON *entry, kp_error *error) {
  static const char *const keys[] = {"path", "expires", NULL};
  if (cJSON_IsObject(entry) && !kp_check_keys(entry, keys, error)) {
    return false;
  }
  const cJSON *path = cJSON_IsObject(entry) ? kp_member(entry, "path") : entry;
  rule->ignore = true;
  if (cJSON_IsArray(path) && !path->child) {
    return KP_FAIL(error, "an empty path would ignore everything");
  }
  return read_path(rule, path, error);
}

static bool read_rename(kp_rules *rules, const cJSON *object, const char *place, kp_error *error) {
  static const char *const keys[] = {"pattern", "to", NULL};
  const char *pattern = cJSON_GetStringValue(kp_member(object, "pattern"));
  const char *to = cJSON_GetStringValue(kp_member(object, "to"));
  if (!kp_check_keys(object, keys, error)) {
    return false;
  }
  if (!pattern || !to) {
    return KP_FAIL(error, "needs the texts \"pattern\" and \"to\"");
  }
  for (const char *at = pattern; (at = strchr(at, '\\')) && at[1]; at += 2) {
    if (at[1] == 'd') {
      return KP_FAIL(error, "an extended regular expression has no \\d; write [0-9]");
    }
  }
  kp_rename *rename = &rules->renames[rules->rename_count];
  int code = regcomp(&rename->pattern, pattern, REG_EXTENDED);
  if (code != 0) {
    char reason[128];
    regerror(code, &rename->pattern, reason, sizeof reason);
    return KP_FAIL(error, "bad pattern \"%.200s\": %s", pattern, reason);
  }
  rules->rename_count++;
  for (const char *at = to; (at = strchr(at, '\\')) && at[1]; at += 2) {
    if (at[1] >= '1' && at[1] <= '9' && (size_t)(at[1] - '0') > rename->pattern.re_nsub) {
      return KP_FAIL(error, "\"to\" has \\%c, but the pattern has no such group", at[1]);
    }
  }
  rename->place = kp_xstrdup(place);
  rename->replacement = kp_xstrdup(to);
  return true;
}

static bool read_entry(kp_rules *rules, const char *key, const cJSON *entry, const char *place,
                       kp_error *error) {
  if (strcmp(key, "rename") == 0) {
    return read_rename(rules, entry, place, error);
  }
  kp_path_rule *rule = &rules->paths[rules->path_count++];
  *rule = (kp_path_rule){.place = kp_xstrdup(place), .threshold = NAN, .budget = NAN};
  if (!read_expiry(rule, entry, rules->now, error)) {
    return false;
  }
  if (strcmp(key, "ignore") == 0) {
    return read_ignored(rule, entry, error);
  }
  return read_rule(rule, entry, error);
}

static bool read_list(kp_rules *rules, const cJSON *file, const char *key, kp_error *error) {
  const cJSON *list = kp_member(file, key);
  if (list && !cJSON_IsArray(list)) {
    return KP_FAIL(error, "\"%s\" must be a list", key);
  }
  size_t index = 0;
  for (const cJSON *entry = list ? list->child : NULL; entry; entry = entry->next) {
    const char *subject = strcmp(key, "rename") == 0 ? "pattern" : "path";
    const char *path =
        cJSON_GetStringValue(cJSON_IsObject(entry) ? kp_member(entry, subject) : entry);
    char place[160];
    snprintf(place, sizeof place, path ? "%s[%zu] (%.100s)" : "%s[%zu]", key, index++, path);
    if (!read_entry(rules, key, entry, place, error)) {
      return KP_FAIL(error, "%s: %s", place, error->text);
    }
  }
  return true;
}

static size_t length_of(const cJSON *file, const char *key) {
  return (size_t)cJSON_GetArraySize(kp_member(file, key));
}

bool kp_rules_parse(kp_rules *rules, const cJSON *file, kp_error *error) {
  static const char *const keys[] = {"rules",  "threshold_pct", "min_share_pct",
                                     "ignore", "rename",        NULL};
  if (!kp_check_keys(file, keys, error)) {
    return false;
  }
  rules->paths =
      kp_xcalloc(length_of(file, "rules") + length_of(file, "ignore"), sizeof *rules->paths);
  rules->renames = kp_xcalloc(length_of(file, "rename"), sizeof *rules->renames);
  return read_number(file, "threshold_pct", KP_MOST_THRESHOLD_PCT, 0.01, &rules->threshold,
                     error) &&
         read_number(file, "min_share_pct", 100, 0.01, &rules->min_share, error) &&
         read_list(rules, file, "rules", error) && read_list(rules, file, "ignore", error) &&
         read_list(rules, file, "rename", error);
}

void kp_rules_free(kp_rules *rules) {
  for (size_t i = 0; i < rules->path_count; i++) {
    for (size_t step = 0; step < rules->paths[i].step_count; step++) {
      free(rules->paths[i].steps[step]);
    }
    free(rules->paths[i].place);
    free(rules->paths[i].metric);
  }
  for (size_t i = 0; i < rules->rename_count; i++) {
    regfree(&rules->renames[i].pattern);
    free(rules->renames[i].replacement);
    free(rules->renames[i].place);
  }
  free(rules->paths);
  free(rules->renames);
}
