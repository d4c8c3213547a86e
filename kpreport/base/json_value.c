#include "kpreport/base/json_value.h"

#include <math.h>
#include <string.h>

#include "formats/base/spelling.h"

bool kp_check_keys(const cJSON *object, const char *const *keys, kp_error *error) {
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

const char *kp_required_text(const cJSON *object, const char *key, kp_error *error) {
  const cJSON *member = kp_member(object, key);
  if (!cJSON_IsString(member)) {
    kp_error_set(error, "\"%s\" is missing, or is not text", key);
    return NULL;
  }
  return member->valuestring;
}

bool kp_member_figure(const cJSON *object, const char *key, int scale, long double *figure,
                      kp_error *error) {
  static const long double powers[] = {1,   1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                       1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
  const cJSON *member = kp_member(object, key);
  *figure = cJSON_IsNumber(member) ? member->valuedouble * powers[scale] : NAN;
  if (member && !(*figure >= 0 && *figure <= 0x1.0001p64L)) {
    return KP_FAIL(error, "\"%s\" is not a number, or is negative or impossibly large", key);
  }
  return true;
}

bool kp_required_figure(const cJSON *object, const char *key, int scale, uint64_t *figure,
                        kp_error *error) {
  long double value = 0;
  if (!kp_member_figure(object, key, scale, &value, error)) {
    return false;
  }
  if (isnan(value)) {
    return KP_FAIL(error, "\"%s\" is missing", key);
  }
  *figure = kp_whole(value);
  return true;
}

uint64_t kp_whole(long double figure) {
  if (!(figure > 0)) {
    return 0;
  }
  return figure + 0.5L >= 0x1p64L ? UINT64_MAX : (uint64_t)(figure + 0.5L);
}
