// A Kokkos loop of a fixed amount of work. It prints the CPU seconds that all threads of the
// process took for it.
//
//   fixed_loop LENGTH KERNELS
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <ctime>
#include <string>

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int length = std::stoi(argv[1]);
  const int kernels = std::stoi(argv[2]);
  const Kokkos::View<double *> x("x", 1);
  const std::clock_t start = std::clock();
  for (int kernel = 0; kernel < kernels; kernel++) {
    // Each step waits for the one before, so the speed does not depend on where the data lies.
    Kokkos::parallel_for(
        "Application::Solver::scale_and_add", 1, KOKKOS_LAMBDA(int) {
          double value = x(0);
          for (int step = 0; step < length; step++) {
            value = 0.5 * value + 1;
          }
          x(0) = value;
        });
  }
  std::printf("cpu %f\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}
