#include "formats/base/units.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static kp_figure with_unit(double value, int decimals, const char *unit) {
  kp_figure figure = {"-"};
  if (!isfinite(value)) {
    return figure;
  }
  static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
  double rounded = round(fabs(value) * scales[decimals]);
  if (rounded >= 1e18) {
    snprintf(figure.text, sizeof figure.text, "%.0f%s", value, unit);
    return figure;
  }
  /* By hand: the table of 100,000 ranks would spend most of its time in snprintf. */
  char digits[24];
  int count = 0;
  for (uint64_t rest = (uint64_t)rounded; rest > 0 || count <= decimals; rest /= 10) {
    digits[count++] = (char)('0' + rest % 10);
  }
  char *end = figure.text + (value < 0 && rounded > 0);
  while (count-- > 0) {
    *end++ = digits[count];
    if (count == decimals && count > 0) {
      *end++ = '.';
    }
  }
  memcpy(end, unit, strlen(unit) + 1);
  return figure;
}

/* The first unit counts whole things. */
static kp_figure scaled(double value, double step, const char *const *units) {
  size_t unit = 0;
  for (; fabs(value) >= 999.5 && units[unit + 1]; unit++) {
    value /= step;
  }
  int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
  return with_unit(value, decimals, units[unit]);
}

kp_figure kp_duration(double nanoseconds) {
  static const char *const units[] = {" ns", " us", " ms", " s", NULL};
  return nanoseconds == 0 ? (kp_figure){"0"} : scaled(nanoseconds, 1000, units);
}

kp_figure kp_size(double bytes) {
  static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL};
  return scaled(bytes, 1024, units);
}

kp_figure kp_count(double count) {
  static const char *const units[] = {"", "k", "M", "G", "T", NULL};
  if (count >= 999.5 && count < 999999.5) {
    kp_figure figure;
    long whole = lround(count);
    snprintf(figure.text, sizeof figure.text, "%ld,%03ld", whole / 1000, whole % 1000);
    return figure;
  }
  if (fabs(count) < 99.95 && count != round(count)) {
    bool tenths = fabs(count) >= 1 || count * 10 == round(count * 10);
    return with_unit(count, tenths ? 1 : 2, "");
  }
  return scaled(count, 1000, units);
}

kp_figure kp_percent(double percent) { return with_unit(percent, 1, "%"); }

kp_figure kp_fixed(double value, int decimals) { return with_unit(value, decimals, ""); }
