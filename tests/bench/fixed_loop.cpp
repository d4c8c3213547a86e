// A Kokkos loop of kernels that each get exactly 10 us of undisturbed time: a kernel reads the
// clock again and again, and does not count the steps in which it was interrupted. The program
// prints the CPU time of the loop's thread, and that of all threads, as multiples of that. They do
// not depend on the machine's speed.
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

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const std::chrono::duration<double> seconds(std::stod(argv[1]));
  const double own = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  const double all = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  while (worked < seconds) {
    Kokkos::parallel_for("Application::Solver::scale_and_add",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 1),
                         [](int) { work(); });
  }
  const double ideal = std::chrono::duration<double>(worked).count();
  std::printf("%f %f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - own) / ideal,
              (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - all) / ideal);
}
