#include "kpreport/read/kokkos_tools/sts_memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formats/model/cell.h"
#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/lines.h"

typedef struct {
  const kp_sts_tree *tree;
  uint32_t space;     /* its name */
  uint32_t space_row; /* KP_NONE until its peak is read, and if that is 0 */
  uint64_t unlisted;  /* the bytes of the peak that no listed allocation accounts for */
  uint32_t listed;
  uint32_t first_listed;
} space_reading;

/* The list gives tenths of a percent and drops what is smaller, and still has to add up. */
static void close_space(space_reading *in) {
  kp_profile *profile = in->tree->profile;
  if (in->space_row != KP_NONE && in->unlisted > 0) {
    uint64_t peak = kp_get_stat(profile, KP_SPACE_PEAK, in->space_row).max;
    kp_key other = {KP_ROOT, kp_intern_text(profile, KP_OTHER_LABEL), in->space};
    bool rounding = (double)in->unlisted <= (double)peak * in->listed / 2000;
    kp_put(profile, KP_ALLOC_AT_PEAK_BYTES,
           rounding ? in->first_listed : kp_row_add(profile, KP_TABLE_ALLOCS, other), in->unlisted);
  }
  in->space_row = KP_NONE;
  in->listed = 0;
}

/* Labels may hold "/" too, so the path is what matches the tree. */
static void read_allocation(space_reading *in, char *name, double percent) {
  kp_profile *profile = in->tree->profile;
  uint32_t node = KP_ROOT;
  int tries = 0;
  for (char *slash = name; tries++ < KP_MAX_DEPTH && (slash = strchr(slash, '/')); slash++) {
    *slash = '\0';
    uint32_t child = kp_child_find(profile, node, name);
    *slash = '/';
    if (child != KP_NONE) {
      slash += slash[1] == '/'; /* Until May 2018 two stood before the View's label. */
      name = slash + 1;
      node = child;
    }
  }
  kp_key key = {node, kp_intern_text(profile, name), in->space};
  uint32_t row = kp_row_add(profile, KP_TABLE_ALLOCS, key);
  double peak = (double)kp_get_stat(profile, KP_SPACE_PEAK, in->space_row).max;
  uint64_t bytes = kp_whole(peak * percent / 100);
  bytes = MIN(bytes, in->unlisted);
  kp_put(profile, KP_ALLOC_AT_PEAK_BYTES, row, bytes);
  kp_put(profile, KP_ALLOC_AT_PEAK_COUNT, row, 1);
  in->unlisted -= bytes;
  if (in->listed++ == 0) {
    in->first_listed = row;
  }
}

static double peak_bytes(char *line) {
  double figure = 0;
  char *at = NULL;
  if ((at = kp_line_after(line, "MAX MEMORY ALLOCATED:")) && kp_take_number(&at, " kB", &figure)) {
    return figure * 1024;
  }
  if ((at = kp_line_after(line, "MAX BYTES ALLOCATED:"))) {
    kp_take_number(&at, "", &figure);
  }
  return figure;
}

static void read_space_line(space_reading *in, char *line) {
  kp_profile *profile = in->tree->profile;
  double figure = peak_bytes(line);
  char *at = NULL;
  if (figure > 0) {
    kp_stat peak = kp_sts_stat(in->tree, NAN, figure);
    in->space_row = kp_row_add(profile, KP_TABLE_SPACES, (kp_key){0, 0, in->space});
    in->unlisted = peak.max;
    kp_set_stat(profile, KP_SPACE_PEAK, in->space_row, peak);
  } else if (in->space_row == KP_NONE) {
    return;
  } else if ((at = kp_line_after(line, KP_STS_PEAK_RANK)) && kp_take_number(&at, "", &figure) &&
             figure < KP_MAX_RANKS) {
    kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, in->space_row);
    peak.max_rank = (uint32_t)kp_whole(figure);
    peak.unknown &= ~(uint32_t)KP_UNKNOWN_MAX_RANK;
    kp_set_stat(profile, KP_SPACE_PEAK, in->space_row, peak);
  } else if ((at = strstr(line, "% "))) {
    while (at > line && strchr("0123456789.", at[-1])) {
      at--;
    }
    if (at - line >= 2 && strncmp(at - 2, "  ", 2) == 0 && kp_take_number(&at, "% ", &figure)) {
      read_allocation(in, at, figure);
    }
  }
}

void kp_sts_read_memory(const kp_sts_tree *tree, kp_span report) {
  kp_profile *profile = tree->profile;
  /* In the autumn of 2017 every rank printed the headings, and any rank the figures. */
  if (kp_span_count(report, "KOKKOS HOST SPACE:") > 1 || !kp_span_find(report, " SPACE:")) {
    return;
  }
  profile->unknown[KP_SPACE_PEAK] = false;
  profile->unknown[KP_ALLOC_AT_PEAK_BYTES] = false;
  profile->unknown[KP_ALLOC_AT_PEAK_COUNT] = false;
  space_reading in = {.tree = tree, .space = KP_NONE, .space_row = KP_NONE};
  for (char *line; (line = kp_take_line(&report)); free(line)) {
    char *space = kp_line_after(line, "KOKKOS ");
    char *space_end = space ? strstr(space, " SPACE:") : NULL;
    if (space_end) {
      close_space(&in);
      *space_end = '\0';
      in.space = kp_intern_text(profile, kp_sts_space(space));
    } else if (in.space != KP_NONE && kp_row_count(profile, KP_TABLE_ALLOCS) < KP_MAX_NAMED_ROWS) {
      read_space_line(&in, line);
    }
  }
  close_space(&in);
}
