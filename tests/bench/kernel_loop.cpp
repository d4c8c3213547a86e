// What the loaded tool adds to a real Kokkos loop of 10 us kernels, in percent. Batches with the
// tool and with Kokkos's hooks paused alternate in one process, so that both see the same machine.
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdio>
#include <vector>

namespace {

constexpr int kernels_per_batch = 200;
constexpr int rounds = 300;

double batch_seconds(const Kokkos::View<double *> &x, int length) {
  const Kokkos::Timer timer;
  for (int kernel = 0; kernel < kernels_per_batch; kernel++) {
    Kokkos::parallel_for(
        "Application::Solver::scale_and_add", length,
        KOKKOS_LAMBDA(int i) { x(i) = 0.5 * x(i) + 1; });
  }
  return timer.seconds();
}

double paused_batch_seconds(const Kokkos::View<double *> &x, int length) {
  Kokkos::Tools::Experimental::pause_tools();
  const double seconds = batch_seconds(x, length);
  Kokkos::Tools::Experimental::resume_tools();
  return seconds;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int longest = 1 << 20;
  const Kokkos::View<double *> x("x", longest);
  int length = 10000;
  for (int attempt = 0; attempt < 5; attempt++) {
    std::vector<double> times(9);
    std::generate(times.begin(), times.end(), [&] { return paused_batch_seconds(x, length); });
    length =
        std::min(longest, static_cast<int>(length * 10e-6 * kernels_per_batch / median(times)));
  }
  std::vector<double> ratios(rounds);
  std::generate(ratios.begin(), ratios.end(), [&] {
    const double bare = paused_batch_seconds(x, length);
    return batch_seconds(x, length) / bare;
  });
  std::printf("added %f\n", (median(ratios) - 1) * 100);
}
