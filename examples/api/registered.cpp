// A Kokkos program that links kpmpi and registers it, so it needs no KOKKOS_TOOLS_LIBS.
#include <cstdio>
#include <kpmpi_kokkos.hpp>

namespace {

constexpr int length = 100000;

double step(const Kokkos::View<double *> &x) {
  double sum = 0;
  Kokkos::parallel_for(
      "raise", length, KOKKOS_LAMBDA(int i) { x(i) += 1; });
  Kokkos::parallel_reduce(
      "sum", length, KOKKOS_LAMBDA(int i, double &part) { part += x(i); }, sum);
  return sum;
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  kpmpi::register_with_kokkos();
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::View<double *> x("x", length);

  kpmpi_stop();
  double sum = step(x);
  kpmpi_resume();

  kpmpi_push_region("solve");
  for (int i = 0; i < 3; i++) {
    sum = step(x);
  }
  kpmpi_pop_region();
  std::printf("%.0f\n", sum);
}
