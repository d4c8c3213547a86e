/* Reads the rules file. It is strict, because a mistyped key would quietly switch a check off. */
#include "kpreport/query/compare/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/spelling.h"
#include "kpreport/base/messages.h"
#include "kpreport/base/text_file.h"

enum { MOST_PERCENT = 1000000 };

/* Keys that start with one of "_$#", and "comment", are for people and editors. */
static bool check_keys(const cJSON *object, const char *const *keys, kp_error *error) {
  if (!cJSON_IsObject(object)) {
    return KP_FAIL(error, "must be a JSON object, with keys such as \"%s\"", keys[0]);
  }
  for (const cJSON *member = object->child; member; member = member->next) {
    const char *name = member->string;
    kp_nearest nearest = {0};
    bool known = false;
    if (strspn(name, "_$#") > 0 || strcmp(name, "comment") == 0) {
      continue;
    }
    for (const char *const *key = keys; *key; key++) {
      known |= strcmp(*key, name) == 0;
      kp_nearest_offer(&nearest, name, strlen(name), *key);
    }
    if (!known) {
      return KP_FAIL(error, "unknown key \"%.80s\"; the nearest is \"%s\"", name, nearest.word);
    }
    if (cJSON_GetObjectItemCaseSensitive(object, name) != member) {
      return KP_FAIL(error, "\"%s\" is given twice", name);
    }
  }
  return true;
}

/* A null is as good as absent. */
static const cJSON *member_of(const cJSON *object, const char *key) {
  const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
  return cJSON_IsNull(member) ? NULL : member;
}

static bool read_number(const cJSON *object, const char *key, double most, double scale,
                        double *value, kp_error *error) {
  const cJSON *member = member_of(object, key);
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

static bool add_step(kp_path_rule *rule, const char *text, size_t length, kp_error *error) {
  if (rule->step_count == KP_PATTERN_MAX_STEPS) {
    return KP_FAIL(error, "a path may have %d labels at most; ** stands for any number",
                   KP_PATTERN_MAX_STEPS);
  }
  return (rule->steps[rule->step_count++] = strndup(text, length)) ||
         KP_FAIL(error, "out of memory");
}

static bool read_path(kp_path_rule *rule, const cJSON *path, kp_error *error) {
  const char *text = cJSON_GetStringValue(path);
  if (text && text[strspn(text, "/")]) {
    rule->anchored = text[0] == '/';
    for (text += rule->anchored; *text; text += *text == '/') {
      size_t length = strcspn(text, "/");
      if (!add_step(rule, text, length, error)) {
        return false;
      }
      text += length;
    }
    return true;
  }
  bool ok = cJSON_IsArray(path);
  rule->anchored = true;
  for (const cJSON *label = ok ? path->child : NULL; ok && label; label = label->next) {
    ok = cJSON_IsString(label);
    if (ok && !add_step(rule, label->valuestring, strlen(label->valuestring), error)) {
      return false;
    }
  }
  return ok || KP_FAIL(error, "a path must be text such as \"solve/axpy\", or a list of labels");
}

static bool read_metric(kp_path_rule *rule, const cJSON *metric, kp_error *error) {
  const char *name = cJSON_GetStringValue(metric);
  rule->measures = !metric                                 ? 2U * KP_RULE_WALL - 1
                   : name && strcasecmp(name, "wall") == 0 ? KP_RULE_WALL
                                                           : 0;
  for (kp_measure measure = 0; name && measure < KP_MEASURE_COUNT; measure++) {
    rule->measures |= (unsigned)(strcasecmp(name, kp_measure_name(measure, false)) == 0) << measure;
  }
  return rule->measures || KP_FAIL(error,
                                   "\"metric\" must be time, gpu, wall, calls, allocs, bytes or "
                                   "peak_bytes, not \"%.80s\"",
                                   name ? name : "(no text)");
}

static bool read_rule(kp_path_rule *rule, const cJSON *object, kp_error *error) {
  static const char *const keys[] = {"path", "metric", "threshold_pct", "budget", NULL};
  const unsigned times = KP_RULE_WALL | 1U << KP_MEASURE_TIME | 1U << KP_MEASURE_GPU;
  const cJSON *path = member_of(object, "path");
  const cJSON *metric = member_of(object, "metric");
  if (!check_keys(object, keys, error) || (path && !read_path(rule, path, error)) ||
      !read_metric(rule, metric, error) ||
      !read_number(object, "threshold_pct", MOST_PERCENT, 0.01, &rule->threshold, error) ||
      !read_number(object, "budget", 1e19, rule->measures & times ? 1e9 : 1, &rule->budget,
                   error)) {
    return false;
  }
  if (isnan(rule->threshold) && isnan(rule->budget)) {
    return KP_FAIL(error, "needs \"threshold_pct\" or \"budget\"");
  }
  if (!isnan(rule->budget) && !metric) {
    return KP_FAIL(error, "a budget needs a \"metric\"");
  }
  return rule->measures != KP_RULE_WALL || rule->step_count == 0 ||
         KP_FAIL(error, "the metric wall takes no path; a region's is \"time\"");
}

static bool read_ignored(kp_path_rule *rule, const cJSON *path, kp_error *error) {
  rule->ignore = true;
  return read_path(rule, path, error) &&
         (rule->step_count > 0 || KP_FAIL(error, "an empty path would ignore everything"));
}

static bool read_rename(kp_rules *rules, const cJSON *object, const char *place, kp_error *error) {
  static const char *const keys[] = {"pattern", "to", NULL};
  const char *pattern = cJSON_GetStringValue(member_of(object, "pattern"));
  const char *to = cJSON_GetStringValue(member_of(object, "to"));
  if (!check_keys(object, keys, error)) {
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
  rename->place = strdup(place);
  rename->replacement = strdup(to);
  return (rename->place && rename->replacement) || KP_FAIL(error, "out of memory");
}

static bool read_entry(kp_rules *rules, const char *key, const cJSON *entry, const char *place,
                       kp_error *error) {
  if (strcmp(key, "rename") == 0) {
    return read_rename(rules, entry, place, error);
  }
  kp_path_rule *rule = &rules->paths[rules->path_count++];
  *rule = (kp_path_rule){.place = strdup(place), .threshold = NAN, .budget = NAN};
  return (rule->place || KP_FAIL(error, "out of memory")) &&
         (strcmp(key, "ignore") == 0 ? read_ignored : read_rule)(rule, entry, error);
}

static bool read_list(kp_rules *rules, const cJSON *file, const char *key, kp_error *error) {
  const cJSON *list = member_of(file, key);
  if (list && !cJSON_IsArray(list)) {
    return KP_FAIL(error, "\"%s\" must be a list", key);
  }
  size_t index = 0;
  for (const cJSON *entry = list ? list->child : NULL; entry; entry = entry->next) {
    const char *subject = strcmp(key, "rename") == 0 ? "pattern" : "path";
    const char *path =
        cJSON_GetStringValue(cJSON_IsObject(entry) ? member_of(entry, subject) : entry);
    char place[160];
    kp_error cause;
    snprintf(place, sizeof place, path ? "%s[%zu] (%.100s)" : "%s[%zu]", key, index++, path);
    if (!read_entry(rules, key, entry, place, &cause)) {
      return KP_FAIL(error, "%s: %s", place, cause.text);
    }
  }
  return true;
}

static size_t length_of(const cJSON *file, const char *key) {
  return (size_t)cJSON_GetArraySize(member_of(file, key));
}

static bool read_file(kp_rules *rules, const cJSON *file, kp_error *error) {
  static const char *const keys[] = {"rules",  "threshold_pct", "min_share_pct",
                                     "ignore", "rename",        NULL};
  if (!check_keys(file, keys, error)) {
    return false;
  }
  rules->paths =
      calloc(length_of(file, "rules") + length_of(file, "ignore") + 1, sizeof *rules->paths);
  rules->renames = calloc(length_of(file, "rename") + 1, sizeof *rules->renames);
  return ((rules->paths && rules->renames) || KP_FAIL(error, "out of memory")) &&
         read_number(file, "threshold_pct", MOST_PERCENT, 0.01, &rules->threshold, error) &&
         read_number(file, "min_share_pct", 100, 0.01, &rules->min_share, error) &&
         read_list(rules, file, "rules", error) && read_list(rules, file, "ignore", error) &&
         read_list(rules, file, "rename", error);
}

static bool read_share(const kp_args *args, const char *name, double most, double *share) {
  double percent = *share * 100;
  bool ok = kp_arg_number(args, name, 0, most, &percent);
  *share = percent / 100;
  return ok;
}

bool kp_rules_read(kp_rules *rules, const kp_args *args) {
  const char *path = kp_arg(args, "rules");
  if (kp_arg_at(args, "rules", 1)) {
    kp_complain("--rules takes one file");
    return false;
  }
  if (path) {
    kp_error error;
    cJSON *file = kp_read_json_file(path, &error);
    bool ok = file && read_file(rules, file, &error);
    if (!ok) {
      kp_complain("%s%s%s", file ? path : "", file ? ": " : "", error.text);
    }
    cJSON_Delete(file);
    if (!ok) {
      return false;
    }
  }
  return read_share(args, "threshold", MOST_PERCENT, &rules->threshold) &&
         read_share(args, "min-share", 100, &rules->min_share);
}

void kp_rules_free(kp_rules *rules) {
  for (size_t i = 0; i < rules->path_count; i++) {
    for (size_t step = 0; step < rules->paths[i].step_count; step++) {
      free(rules->paths[i].steps[step]);
    }
    free(rules->paths[i].place);
  }
  for (size_t i = 0; i < rules->rename_count; i++) {
    regfree(&rules->renames[i].pattern);
    free(rules->renames[i].replacement);
    free(rules->renames[i].place);
  }
  free(rules->paths);
  free(rules->renames);
}
