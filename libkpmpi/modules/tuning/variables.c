#include "libkpmpi/modules/tuning/variables.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/modules/tuning/search.h"

enum { MAX_VARIABLES = 4096, MAX_ID = 1 << 20 };

static kp_map by_signature;
static kp_pool by_id;

/* The place of a level among `last` + 1 candidates, where the levels run from 0 to `last_level`. */
static uint64_t spread(uint32_t level, uint32_t last_level, uint64_t last) {
  return level == 0 ? 0 : (uint64_t)((unsigned __int128)last * level / last_level);
}

static uint32_t last_level_of(uint64_t last) {
  return last < KP_MAX_LEVELS ? (uint32_t)last : KP_MAX_LEVELS - 1;
}

static uint32_t levels_of_set(const kp_kokkos_variable *info, kp_kokkos_datum *levels) {
  if (info->set.size == 0 || !info->set.values) {
    return 0;
  }
  uint64_t last = info->set.size - 1;
  uint32_t last_level = last_level_of(last);
  for (uint32_t level = 0; level <= last_level; level++) {
    uint64_t place = spread(level, last_level, last);
    const char *values = info->set.values;
    if (info->type == KP_KOKKOS_TEXT) {
      const char *text = values + place * KP_KOKKOS_TEXT_SIZE;
      memcpy(levels[level].text, text, strnlen(text, KP_KOKKOS_TEXT_SIZE - 1));
    } else {
      memcpy(&levels[level], values + place * sizeof(int64_t), sizeof(int64_t));
    }
  }
  return last_level + 1;
}

static uint32_t levels_of_integers(const kp_kokkos_variable *info, kp_kokkos_datum *levels) {
  __int128 step = info->range.step.integer > 0 ? info->range.step.integer : 1;
  __int128 first = info->range.lower.integer + (info->range.excludes_lower ? step : 0);
  __int128 end = (__int128)info->range.upper.integer - info->range.excludes_upper;
  if (first > end) {
    return 0;
  }
  uint64_t last = (uint64_t)((end - first) / step);
  uint32_t last_level = last_level_of(last);
  for (uint32_t level = 0; level <= last_level; level++) {
    levels[level].integer = (int64_t)(first + step * spread(level, last_level, last));
  }
  return last_level + 1;
}

static uint32_t levels_of_reals(const kp_kokkos_variable *info, kp_kokkos_datum *levels) {
  const double rounding = 1e-9;
  double lower = info->range.lower.real;
  double upper = info->range.upper.real;
  double step = info->range.step.real;
  if (!(step > 0) || (upper - lower) / step > 1e15) {
    step = (upper - lower) / (KP_MAX_LEVELS - 1);
  }
  double steps = (upper - lower) / step;
  double first = info->range.excludes_lower ? 1 : 0;
  double end = info->range.excludes_upper ? ceil(steps - rounding) - 1 : floor(steps + rounding);
  if (!(step > 0 && first <= end && isfinite(end))) {
    return 0;
  }
  uint64_t last = (uint64_t)(end - first);
  uint32_t last_level = last_level_of(last);
  for (uint32_t level = 0; level <= last_level; level++) {
    levels[level].real =
        fmin(lower + step * (first + (double)spread(level, last_level, last)), upper);
  }
  return last_level + 1;
}

static uint32_t find_levels(const kp_kokkos_variable *info, kp_kokkos_datum *levels) {
  if (info->quantity == KP_KOKKOS_SET) {
    return levels_of_set(info, levels);
  }
  if (info->quantity != KP_KOKKOS_RANGE || info->type == KP_KOKKOS_TEXT) {
    return 0;
  }
  if (info->type == KP_KOKKOS_INTEGER) {
    return levels_of_integers(info, levels);
  }
  return levels_of_reals(info, levels);
}

static const kp_variable *intern(const char *name, const kp_kokkos_variable *info) {
  static kp_kokkos_datum levels[KP_MAX_LEVELS];
  memset(levels, 0, sizeof levels);
  uint32_t count = find_levels(info, levels);
  uint64_t signature = kp_hash_bytes(name, strlen(name), info->type);
  signature = kp_hash_bytes((const char *)levels, count * sizeof *levels, signature);
  uint64_t probe = signature;
  kp_variable *variable = kp_map_next(&by_signature, signature, &probe);
  if (variable || by_signature.count == MAX_VARIABLES || !kp_map_reserve(&by_signature)) {
    return variable;
  }
  const kp_label *label = kp_label_intern(name, kp_label_length(name));
  variable = label ? kp_keep(sizeof *variable + count * sizeof *levels, sizeof(void *)) : NULL;
  if (variable) {
    variable->name = label;
    variable->signature = signature;
    variable->type = info->type;
    variable->is_magnitude = info->type != KP_KOKKOS_TEXT && info->quantity != KP_KOKKOS_SET &&
                             info->category != KP_KOKKOS_CATEGORICAL;
    variable->level_count = count;
    memcpy(variable->levels, levels, count * sizeof *levels);
    kp_map_insert(&by_signature, signature, variable);
  }
  return variable;
}

void kp_variable_declare(const char *name, size_t id, const kp_kokkos_variable *info) {
  while (id < MAX_ID && kp_pool_count(&by_id) <= id && kp_pool_next(&by_id, sizeof(void *))) {
    kp_pool_publish(&by_id);
  }
  if (id < kp_pool_count(&by_id)) {
    *(const kp_variable **)kp_pool_at(&by_id, (uint32_t)id, sizeof(void *)) = intern(name, info);
  }
}

const kp_variable *kp_variable_of(size_t id) {
  if (id >= kp_pool_count(&by_id)) {
    return NULL;
  }
  return *(const kp_variable **)kp_pool_at(&by_id, (uint32_t)id, sizeof(void *));
}

static kp_value_text real_text(double value) {
  kp_value_text result;
  snprintf(result.text, sizeof result.text, "%.10g", value);
  char *comma = strchr(result.text, ',');
  if (comma) {
    *comma = '.';
  }
  return result;
}

kp_value_text kp_variable_text(const kp_variable *variable, const kp_kokkos_datum *value) {
  kp_value_text result = {""};
  if (variable->type == KP_KOKKOS_REAL) {
    result = real_text(value->real);
  } else if (variable->type == KP_KOKKOS_INTEGER) {
    snprintf(result.text, sizeof result.text, "%" PRId64, value->integer);
  } else {
    memcpy(result.text, value->text, strnlen(value->text, KP_KOKKOS_TEXT_SIZE - 1));
  }
  return result;
}

/* The power of two at or just inside the value. */
static double start_of_span(const kp_variable *variable, const kp_kokkos_datum *value) {
  double number = variable->type == KP_KOKKOS_REAL ? value->real : (double)value->integer;
  return isnormal(number) ? copysign(ldexp(1, ilogb(number)), number) : 0;
}

uint64_t kp_input_hash(const kp_variable *variable, const kp_kokkos_datum *value) {
  if (variable->is_magnitude) {
    double start = start_of_span(variable, value);
    return kp_hash_bytes((const char *)&start, sizeof start, variable->signature);
  }
  size_t length = sizeof(int64_t);
  if (variable->type == KP_KOKKOS_TEXT) {
    length = strnlen(value->text, KP_KOKKOS_TEXT_SIZE - 1);
  }
  return kp_hash_bytes(value->text, length, variable->signature);
}

kp_value_text kp_input_text(const kp_variable *variable, const kp_kokkos_datum *value) {
  if (!variable->is_magnitude) {
    return kp_variable_text(variable, value);
  }
  double start = start_of_span(variable, value);
  kp_value_text result = {"0"};
  if (start != 0) {
    snprintf(result.text, sizeof result.text, "%.30s..%.30s", real_text(start).text,
             real_text(2 * start).text);
  }
  return result;
}
