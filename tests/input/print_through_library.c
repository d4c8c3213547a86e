/* print_through_library PATH TABLE KEY...: for each key a line with its value in each row, as JSON,
 * and then the commit in the metadata. */
#include <kpmpi_read.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_number(double value, const char *then) {
  printf(isnan(value) ? "null" : "%.17g", value);
  fputs(then, stdout);
}

int main(int argc, char **argv) {
  kpmpi_profile *profile = argc > 3 ? kpmpi_read_open(argv[1], NULL, 0) : NULL;
  if (!profile) {
    return 2;
  }
  kpmpi_table table = (kpmpi_table)atoi(argv[2]);
  for (int key = 3; key < argc; key++) {
    /* One row more than there are. */
    for (size_t row = 0; row <= kpmpi_read_rows(profile, table); row++) {
      const char *text = kpmpi_read_text(profile, table, row, argv[key]);
      kpmpi_stat stat = kpmpi_read_stat(profile, table, row, argv[key]);
      if (text) {
        printf("\"%s\"\t", text);
      } else if (stat.max_rank < 0) {
        print_number(kpmpi_read_number(profile, table, row, argv[key]), "\t");
      } else {
        printf("{\"mean\":%.17g,\"min\":%.17g,\"max\":%.17g,\"stddev\":%.17g,\"min_rank\":%ld,"
               "\"max_rank\":%ld}\t",
               stat.mean, stat.min, stat.max, stat.stddev, stat.min_rank, stat.max_rank);
      }
    }
    putchar('\n');
  }
  const char *commit = kpmpi_read_metadata(profile, "commit");
  puts(commit && !kpmpi_read_metadata(profile, "solve") ? commit : "");
  kpmpi_read_close(profile);
  return 0;
}
