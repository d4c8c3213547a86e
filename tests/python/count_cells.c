/* Reads every cell of every frame through libkpmpi_read, and prints each frame's name, its rows and
 * how many of its cells are known. Python cannot load a sanitized library, and this program can.
 *
 * Usage: count_cells PATH */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "kpmpi_read.h"
#include "tests/support/check.h"

static bool is_known(const kpmpi_frame *frame, const kpmpi_column *column, size_t row) {
  if (column->type != KPMPI_TEXT) {
    double number = column->numbers[row];
    CHECK(column->type == KPMPI_NUMBER || isnan(number) || number == floor(number));
    return !isnan(number);
  }
  int32_t index = column->text_indexes[row];
  CHECK(index >= -1 && index < (int32_t)frame->text_count);
  return index >= 0 && strlen(frame->texts[index]) > 0;
}

static void print_frame(const char *name, kpmpi_frame *frame) {
  CHECK(frame && frame->column_count > 0);
  size_t known = 0;
  for (size_t column = 0; column < frame->column_count; column++) {
    for (size_t row = 0; row < frame->rows; row++) {
      known += is_known(frame, &frame->columns[column], row);
    }
  }
  printf("%s %zu %zu\n", name, frame->rows, known);
  kpmpi_read_free_frame(frame);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  kpmpi_profile *profile = kpmpi_read_open(argv[1], NULL, 0);
  CHECK(profile && !kpmpi_read_frame(profile, "no such table", NULL, 0));
  const char *name = NULL;
  for (size_t i = 0; (name = kpmpi_read_frame_name(profile, i)); i++) {
    print_frame(name, kpmpi_read_frame(profile, name, NULL, 0));
  }
  kpmpi_frame *by_rank = kpmpi_read_nodes_by_rank(profile, NULL, 0, NULL, 0);
  kpmpi_read_close(profile);
  print_frame("by_rank", by_rank);
  return 0;
}
