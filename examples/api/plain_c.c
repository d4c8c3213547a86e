/* Regions in a C program that has no Kokkos. It skips its warm-up, and its exit ends the run. */
#include <kpmpi.h>
#include <stdio.h>

enum { WARM_UP = 2, STEPS = 5, TERMS = 1000000 };

static double step(void) {
  double sum = 0;
  kpmpi_push_region("step");
  for (int i = 1; i <= TERMS; i++) {
    sum += 1.0 / ((double)i * i);
  }
  kpmpi_pop_region();
  return sum;
}

int main(void) {
  double sum = 0;
  kpmpi_metadata("terms", "1000000");
  kpmpi_stop();
  for (int i = 0; i < WARM_UP; i++) {
    sum += step();
  }
  kpmpi_resume();
  for (int i = 0; i < STEPS; i++) {
    sum += step();
  }
  printf("%.5f\n", sum / (WARM_UP + STEPS));
  return kpmpi_snapshot();
}
