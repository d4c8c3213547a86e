/* Prints a profile's tree and memory peaks through libkpmpi_read.
 *
 *   cc read_profile.c -lkpmpi_read -o read_profile && ./read_profile kpmpi-out */
#include <kpmpi_read.h>
#include <stdio.h>

static void print_tree(const kpmpi_profile *profile) {
  for (size_t node = 0; node < kpmpi_read_rows(profile, KPMPI_NODES); node++) {
    kpmpi_stat time = kpmpi_read_stat(profile, KPMPI_NODES, node, "time_s");
    int depth = (int)kpmpi_read_number(profile, KPMPI_NODES, node, "depth");
    printf("%*s%s [%s]: %.3f s, at most %.3f s on rank %ld\n", 2 * depth, "",
           kpmpi_read_text(profile, KPMPI_NODES, node, "label"),
           kpmpi_read_text(profile, KPMPI_NODES, node, "kind"), time.mean, time.max, time.max_rank);
  }
}

int main(int argc, char **argv) {
  char error[1024];
  kpmpi_profile *profile = kpmpi_read_open(argc > 1 ? argv[1] : "kpmpi-out", error, sizeof error);
  if (!profile) {
    fprintf(stderr, "%s\n", error);
    return 2;
  }
  printf("run %s: %.0f ranks, %.3f s\n", kpmpi_read_text(profile, KPMPI_RUN, 0, "id"),
         kpmpi_read_number(profile, KPMPI_RUN, 0, "ranks"),
         kpmpi_read_stat(profile, KPMPI_RUN, 0, "wall_s").max);
  print_tree(profile);
  for (size_t space = 0; space < kpmpi_read_rows(profile, KPMPI_MEMORY); space++) {
    printf("%s peak: %.0f bytes\n", kpmpi_read_text(profile, KPMPI_MEMORY, space, "space"),
           kpmpi_read_stat(profile, KPMPI_MEMORY, space, "peak_bytes").max);
  }
  for (size_t row = 0; row < kpmpi_read_rows(profile, KPMPI_WARNINGS); row++) {
    printf("warning: %s\n", kpmpi_read_text(profile, KPMPI_WARNINGS, row, "message"));
  }
  kpmpi_read_close(profile);
  return 0;
}
