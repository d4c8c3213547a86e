/* Checked reading of the members of a parsed JSON object. Errors name the key. */
#ifndef KP_JSON_VALUE_H
#define KP_JSON_VALUE_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "formats/base/error.h"

/* NULL if it is absent or null. */
static inline const cJSON *kp_member(const cJSON *object, const char *key) {
  const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
  return cJSON_IsNull(member) ? NULL : member;
}

/* "" unless it is text. */
static inline const char *kp_member_text(const cJSON *object, const char *key) {
  const cJSON *member = kp_member(object, key);
  return cJSON_IsString(member) ? member->valuestring : "";
}

/* For a file that people write: false unless `object` is one, and has only these keys, each once.
 * `keys` ends with NULL. "comment", and keys that start with _, $ or #, are for the user's notes.
 */
bool kp_check_keys(const cJSON *object, const char *const *keys, kp_error *error);

/* Text that has to be there; else NULL with an error. */
const char *kp_required_text(const cJSON *object, const char *key, kp_error *error);

/* The member times 10^scale, which has to fit 64 bits unsigned; NAN if it is absent or null. */
bool kp_member_figure(const cJSON *object, const char *key, int scale, long double *figure,
                      kp_error *error);

/* The same for one that has to be there, rounded. */
bool kp_required_figure(const cJSON *object, const char *key, int scale, uint64_t *figure,
                        kp_error *error);

/* Rounded, and 0 for NAN. */
uint64_t kp_whole(long double figure);

#endif
