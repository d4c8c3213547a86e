// A pipeline on two streams: while one chunk is computed, the other is copied to or from the GPU.
// A profiler that fences would remove that overlap; the device's busy time shows that it is kept.
// Usage: streams [ROUNDS [MEGABYTES]]
#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdio>

#include "../arguments.hpp"

using Space = Kokkos::DefaultExecutionSpace;
using DeviceView = Kokkos::View<double *, Space>;
// Copies from pageable memory would block the host.
using PinnedView = Kokkos::View<double *, Kokkos::SharedHostPinnedSpace>;

struct Lane {
  Space stream;
  PinnedView input;
  DeviceView chunk;
  PinnedView output;
};

Lane make_lane(const Space &stream, size_t length) {
  Lane lane{stream, PinnedView("input", length), DeviceView("chunk", length),
            PinnedView("output", length)};
  for (size_t i = 0; i < length; i++) {
    lane.input(i) = static_cast<double>(i + 1);
  }
  return lane;
}

// Square roots by Heron's method, with enough steps to take about as long as the copies.
void enqueue(const Lane &lane) {
  const DeviceView chunk = lane.chunk;
  Kokkos::deep_copy(lane.stream, chunk, lane.input);
  Kokkos::parallel_for(
      "roots", Kokkos::RangePolicy<Space>(lane.stream, 0, chunk.size()),
      KOKKOS_LAMBDA(const size_t i) {
        double root = chunk(i);
        for (int step = 0; step < 400; step++) {
          root = 0.5 * (root + chunk(i) / root);
        }
        chunk(i) = root;
      });
  Kokkos::deep_copy(lane.stream, lane.output, chunk);
}

double largest_error(const Lane &lane) {
  double error = 0;
  for (size_t i = 0; i < lane.output.size(); i++) {
    error = std::fmax(error, std::fabs(lane.output(i) / std::sqrt(lane.input(i)) - 1));
  }
  return error;
}

int main(int argc, char **argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int rounds = count_argument(argc, argv, 1, 200, 1000000);
  const int megabytes = count_argument(argc, argv, 2, 32, 4096);
  if (rounds == 0 || megabytes == 0) {
    std::fprintf(stderr, "usage: streams [ROUNDS [MEGABYTES]]\n");
    return 2;
  }

  Kokkos::Profiling::pushRegion("Setup");
  const size_t length = static_cast<size_t>(megabytes) * 1000000 / sizeof(double);
  const auto streams = Kokkos::Experimental::partition_space(Space(), 1, 1);
  const Lane lanes[] = {make_lane(streams[0], length), make_lane(streams[1], length)};
  Kokkos::Profiling::popRegion();

  Kokkos::Profiling::pushRegion("Pipeline");
  const Kokkos::Timer timer;
  for (int round = 0; round < rounds; round++) {
    for (const Lane &lane : lanes) {
      enqueue(lane);
    }
  }
  Kokkos::fence("pipeline drained");
  const double seconds = timer.seconds();
  Kokkos::Profiling::popRegion();

  const double error = std::fmax(largest_error(lanes[0]), largest_error(lanes[1]));
  std::printf("%d rounds in %.4f s, largest error %.1e\n", rounds, seconds, error);
  return error < 1e-12 ? 0 : 1;
}
