// A triad, which memory bounds, and a dense product, which arithmetic bounds. Each tells kpmpi its
// work, and the program prints the rates by its own timer to hold against `kpreport roofline`.
// Usage: roofline [MILLIONS_OF_ELEMENTS [SIDE]]
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <kpmpi.h>

#include "../arguments.hpp"

using Vector = Kokkos::View<double *>;
using Matrix = Kokkos::View<double **>;

constexpr int rounds = 10;

// Launches the kernel `rounds` times, each inside a region that declares its work.
template <class Kernel>
void measure(const char *label, int length, double bytes, double flops, const Kernel &kernel) {
  Kokkos::fence();
  const Kokkos::Timer timer;
  for (int round = 0; round < rounds; round++) {
    Kokkos::Profiling::pushRegion(label);
    kpmpi_work(bytes, flops);
    Kokkos::parallel_for(label, length, kernel);
    Kokkos::Profiling::popRegion();
  }
  Kokkos::fence();
  const double billions_of_calls_a_second = rounds / timer.seconds() / 1e9;
  std::printf("%s: %.4g GB/s, %.4g GFLOP/s\n", label, bytes * billions_of_calls_a_second,
              flops * billions_of_calls_a_second);
}

void triad(int length) {
  const Vector a("a", length);
  const Vector b("b", length);
  const Vector c("c", length);
  Kokkos::deep_copy(b, 1);
  Kokkos::deep_copy(c, 2);
  measure(
      "triad", length, 24.0 * length, 2.0 * length,
      KOKKOS_LAMBDA(int i) { a(i) = b(i) + 3 * c(i); });
}

void product(int side) {
  const Matrix a("A", side, side);
  const Matrix b("B", side, side);
  const Matrix c("C", side, side);
  Kokkos::deep_copy(a, 1);
  Kokkos::deep_copy(b, 2);
  const double elements = 1.0 * side * side;
  measure(
      "product", side * side, 24 * elements, 2 * elements * side, KOKKOS_LAMBDA(int element) {
        const int row = element % side;
        const int column = element / side;
        double sum = 0;
        for (int k = 0; k < side; k++) {
          sum += a(row, k) * b(k, column);
        }
        c(row, column) = sum;
      });
}

int main(int argc, char **argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int millions = count_argument(argc, argv, 1, 40, 2000);
  const int side = count_argument(argc, argv, 2, 400, 20000);
  if (millions == 0 || side == 0) {
    std::fputs("usage: roofline [MILLIONS_OF_ELEMENTS [SIDE]]\n", stderr);
    return 2;
  }
  triad(millions * 1000000);
  product(side);
  return 0;
}
