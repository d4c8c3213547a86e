#include "kpreport/library/frame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"

struct kp_frame {
  kpmpi_frame result; /* first, so that the frame is found from it */
  kpmpi_column *columns;
  size_t capacity; /* in rows */
  kp_string_table texts;
};

kp_frame *kp_frame_new(void) { return kp_xcalloc(1, sizeof(kp_frame)); }

kpmpi_frame *kp_frame_finish(kp_frame *frame) {
  const char **texts = (const char **)kp_xcalloc(frame->texts.count, sizeof *texts);
  for (uint32_t i = 0; i < frame->texts.count; i++) {
    texts[i] = frame->texts.items[i].text;
  }
  frame->result.texts = texts;
  frame->result.text_count = frame->texts.count;
  frame->result.columns = frame->columns;
  return &frame->result;
}

void kpmpi_read_free_frame(kpmpi_frame *frame) {
  if (!frame) {
    return;
  }
  kp_frame *whole = (kp_frame *)frame;
  for (size_t i = 0; i < frame->column_count; i++) {
    free((void *)whole->columns[i].name);
    free((void *)whole->columns[i].numbers);
    free((void *)whole->columns[i].text_indexes);
  }
  free(whole->columns);
  free((void *)frame->texts);
  free((void *)frame->note);
  kp_strings_free(&whole->texts);
  free(whole);
}

static void make_room(kpmpi_column *column, size_t rows) {
  if (column->type == KPMPI_TEXT) {
    column->text_indexes = kp_xrealloc((void *)column->text_indexes, rows, sizeof(int32_t));
  } else {
    column->numbers = kp_xrealloc((void *)column->numbers, rows, sizeof(double));
  }
}

void kp_frame_resize(kp_frame *frame, size_t rows) {
  if (rows > frame->capacity) {
    frame->capacity = rows + frame->capacity / 2;
    for (size_t i = 0; i < frame->result.column_count; i++) {
      make_room(&frame->columns[i], frame->capacity);
    }
  }
  frame->result.rows = rows;
}

static const kpmpi_column *column_named(kp_frame *frame, const char *name, kpmpi_type type) {
  size_t count = frame->result.column_count;
  for (size_t i = 0; i < count; i++) {
    if (frame->columns[i].type == type && strcmp(frame->columns[i].name, name) == 0) {
      return &frame->columns[i];
    }
  }
  frame->columns = kp_xgrow(frame->columns, count, sizeof *frame->columns);
  kpmpi_column *added = &frame->columns[count];
  *added = (kpmpi_column){.name = kp_xstrdup(name), .type = type};
  frame->result.column_count++;
  make_room(added, frame->capacity);
  for (size_t row = 0; row < frame->result.rows; row++) {
    if (type == KPMPI_TEXT) {
      ((int32_t *)added->text_indexes)[row] = -1;
    } else {
      ((double *)added->numbers)[row] = NAN;
    }
  }
  return added;
}

double *kp_frame_numbers(kp_frame *frame, const char *name) {
  return (double *)column_named(frame, name, KPMPI_NUMBER)->numbers;
}

double *kp_frame_integers(kp_frame *frame, const char *name) {
  return (double *)column_named(frame, name, KPMPI_INTEGER)->numbers;
}

int32_t *kp_frame_texts(kp_frame *frame, const char *name) {
  return (int32_t *)column_named(frame, name, KPMPI_TEXT)->text_indexes;
}

int32_t kp_frame_text(kp_frame *frame, const char *text) {
  if (!text) {
    return -1;
  }
  uint32_t id = kp_strings_intern(&frame->texts, kp_string_key(text, strlen(text)));
  kp_check_memory(id != KP_NONE);
  return (int32_t)id;
}

void kp_frame_note(kp_frame *frame, const char *note) {
  free((void *)frame->result.note);
  frame->result.note = note ? kp_xstrdup(note) : NULL;
}

static double *part_of_stat(kp_frame *frame, const char *name, const char *part, kpmpi_type type) {
  char *full_name = kp_xasprintf("%s_%s", name, part);
  double *cells = (double *)column_named(frame, full_name, type)->numbers;
  free(full_name);
  return cells;
}

kp_stat_columns kp_frame_stats(kp_frame *frame, const char *name) {
  kp_stat_columns columns = {.mean = kp_frame_numbers(frame, name)};
  columns.min = part_of_stat(frame, name, "min", KPMPI_NUMBER);
  columns.max = part_of_stat(frame, name, "max", KPMPI_NUMBER);
  columns.stddev = part_of_stat(frame, name, "stddev", KPMPI_NUMBER);
  columns.min_rank = part_of_stat(frame, name, "min_rank", KPMPI_INTEGER);
  columns.max_rank = part_of_stat(frame, name, "max_rank", KPMPI_INTEGER);
  return columns;
}

double kp_in_report_units(double figure, kp_unit unit) {
  static const double divisors[] = {
      [KP_UNIT_COUNT] = 1, [KP_UNIT_NS] = 1e9, [KP_UNIT_PS] = 1e12, [KP_UNIT_BYTES] = 1};
  return figure / divisors[unit];
}

double kp_key_number(uint32_t number) { return number == KP_NONE ? NAN : (double)number; }

void kp_set_stat_cells(kp_stat_columns columns, size_t row, kp_stat stat, uint32_t ranks,
                       kp_unit unit) {
  columns.mean[row] = kp_in_report_units(kp_stat_mean(&stat, ranks), unit);
  columns.min[row] = kp_in_report_units(kp_stat_min(&stat), unit);
  columns.max[row] = kp_in_report_units(kp_stat_max(&stat), unit);
  columns.stddev[row] = kp_in_report_units(kp_stat_stddev(&stat, ranks), unit);
  columns.min_rank[row] = stat.unknown & KP_UNKNOWN_MIN_RANK ? NAN : (double)stat.min_rank;
  columns.max_rank[row] = stat.unknown & KP_UNKNOWN_MAX_RANK ? NAN : (double)stat.max_rank;
}
