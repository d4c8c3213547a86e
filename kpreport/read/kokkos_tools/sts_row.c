#include "kpreport/read/kokkos_tools/sts_row.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "kpreport/read/kokkos_tools/lines.h"

/* A kernel has these dashes in place of both its remainder and its rate. */
#define NOT_A_REGION "------ "

enum { UNKNOWN_COLUMN = '?' };

static const struct {
  char letter;
  const char *title;
  const char *unit;
  size_t member;
} known_columns[] = {
    {'t', "<average time>", " sec ", offsetof(kp_sts_entry, seconds)},
    {'p', "<percent of total time>", "% ", offsetof(kp_sts_entry, percent)},
    {'k', "<percent time in Kokkos>", "% ", offsetof(kp_sts_entry, kokkos_pct)},
    {'i', "<percent MPI imbalance>", "% ", offsetof(kp_sts_entry, imbalance_pct)},
    {'r', "<remainder>", "% ", offsetof(kp_sts_entry, remainder_pct)},
    {'s', "<kernels per second>", " ", offsetof(kp_sts_entry, kernels_per_second)},
    {'c', "<number of calls>", " ", offsetof(kp_sts_entry, calls)},
};

enum { KNOWN_COLUMNS = sizeof known_columns / sizeof *known_columns };

void kp_sts_read_header(kp_sts_columns *columns, const char *line) {
  /* The name follows the number of calls, which is the last column. */
  for (const char *title = line; !strchr(columns->letters, 'c') && (title = strchr(title, '<'));
       title++) {
    char letter = UNKNOWN_COLUMN;
    for (size_t i = 0; i < KNOWN_COLUMNS; i++) {
      if (strncmp(title, known_columns[i].title, strlen(known_columns[i].title)) == 0) {
        letter = known_columns[i].letter;
      }
    }
    size_t count = strlen(columns->letters);
    bool in_prefix = count == 0 && letter == UNKNOWN_COLUMN;
    if (count < KP_STS_MAX_COLUMNS && !in_prefix) {
      columns->letters[count] = letter;
    }
  }
}

static double *figure_of(kp_sts_entry *entry, size_t column) {
  return (double *)((char *)entry + known_columns[column].member);
}

static bool take_column(char **at, char letter, kp_sts_entry *entry) {
  for (size_t i = 0; i < KNOWN_COLUMNS; i++) {
    if (known_columns[i].letter == letter) {
      return kp_take_number(at, known_columns[i].unit, figure_of(entry, i));
    }
  }
  *at = kp_line_after(*at, " ");
  return *at != NULL;
}

static bool parse_with(const char *letters, char *at, kp_sts_entry *entry) {
  for (size_t i = 0; i < KNOWN_COLUMNS; i++) {
    *figure_of(entry, i) = NAN;
  }
  for (; *letters; letters++) {
    if (*letters == 'r' && strncmp(at, NOT_A_REGION, strlen(NOT_A_REGION)) == 0) {
      at += strlen(NOT_A_REGION);
      letters += letters[1] == 's';
    } else if (!take_column(&at, *letters, entry)) {
      return false;
    }
  }
  /* Other output may follow on the same line, but not another row. */
  char *open = strrchr(at, '[');
  char *close = open && open > at && open[-1] == ' ' ? strchr(open, ']') : NULL;
  uint32_t kind = close ? kp_kind_find(open + 1, (size_t)(close - open - 1)) : KP_NONE;
  entry->name = at;
  entry->length = close ? (size_t)(open - 1 - at) : 0;
  entry->kind = (kp_kind)kind;
  return kind != KP_NONE && !strstr(at, KP_STS_BRANCH);
}

bool kp_sts_ends_as_row(const char *line) {
  const char *open = strrchr(line, '[');
  const char *close = open ? strchr(open, ']') : NULL;
  return close && !close[1] && kp_kind_find(open + 1, (size_t)(close - open - 1)) != KP_NONE;
}

bool kp_sts_parse_row(const kp_sts_columns *columns, char *row, kp_sts_entry *entry) {
  static const char *const released[] = {"tpkirsc", "tpkirc", "tpkic", "tpic", "pic", "pc"};
  if (strchr(columns->letters, 'c')) {
    return parse_with(columns->letters, row, entry);
  }
  for (size_t i = 0; i < sizeof released / sizeof *released; i++) {
    if (parse_with(released[i], row, entry)) {
      return true;
    }
  }
  return false;
}
