// A Kokkos loop of kernels that each get exactly 10 us of undisturbed time: a kernel reads the
// clock again and again, and does not count the steps in which it was interrupted. The program
// prints the CPU time of all its threads as a multiple of that, which does not depend on the
// machine's speed.
//
//   fixed_loop SECONDS
#include <Kokkos_Core.hpp>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;
Clock::duration worked;

void work() {
  const auto goal = worked + std::chrono::microseconds(10);
  for (auto before = Clock::now(); worked < goal;) {
    const auto now = Clock::now();
    if (now - before < std::chrono::nanoseconds(500)) {
      worked += now - before;
    }
    before = now;
  }
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const std::chrono::duration<double> seconds(std::stod(argv[1]));
  const std::clock_t start = std::clock();
  while (worked < seconds) {
    Kokkos::parallel_for("Application::Solver::scale_and_add",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 1),
                         [](int) { work(); });
  }
  const double cpu = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::printf("%f\n", cpu / std::chrono::duration<double>(worked).count());
}
