// Known sleeps and View sizes, through real Kokkos.
#include <Kokkos_Core.hpp>

#include <chrono>
#include <cstdio>
#include <thread>

using Host = Kokkos::DefaultHostExecutionSpace;
using Range = Kokkos::RangePolicy<Host>;
using Doubles = Kokkos::View<double *, Kokkos::HostSpace>;
using Clock = std::chrono::steady_clock;

void sleep_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

namespace physics {
struct Tag {};
template <class T> struct Push {
  void operator()(int) const {}
  void operator()(Tag, int) const {}
};
} // namespace physics

void kernels() {
  const Clock::time_point start = Clock::now();
  Kokkos::Profiling::pushRegion("timed");
  for (int i = 0; i < 3; i++) {
    Kokkos::parallel_for("sleep", Range(0, 1), [](int) { sleep_ms(20); });
  }
  sleep_ms(30);
  Kokkos::Profiling::popRegion();
  std::printf("%.9f\n", std::chrono::duration<double>(Clock::now() - start).count());

  int total = 0;
  const auto add = [](int, int &sum) { sum++; };
  Kokkos::parallel_reduce("sum", Range(0, 8), add, total);
  Kokkos::parallel_scan("prefix", Range(0, 8), [](int, int &sum, bool) { sum++; });
  Kokkos::parallel_for(Range(0, 1), physics::Push<double>());
  Kokkos::parallel_for(Kokkos::RangePolicy<Host, physics::Tag>(0, 1), physics::Push<int>());
  Kokkos::Profiling::markEvent("done");
}

void views() {
  Kokkos::Profiling::pushRegion("views");
  const Doubles a("a", 1 << 20); // site: a
  {
    const Doubles b("b", 1 << 20);
    Kokkos::deep_copy(b, a); // site: copy
  }
  const Doubles c("c", 1 << 10);
  Kokkos::Profiling::popRegion();
}

void threads_and_fences() {
#if KOKKOS_VERSION >= 30500
  Kokkos::fence("my fence");
#endif
  const auto each = [](int) {
    Kokkos::Profiling::pushRegion("on a thread");
    Kokkos::Profiling::popRegion();
  };
  Kokkos::parallel_for("threads", Range(0, 64), each);
  std::printf("%d %d\n", KOKKOS_VERSION, static_cast<int>(Host().concurrency()));
}

int main(int argc, char **argv) {
  Kokkos::initialize(argc, argv);
  kernels();
  views();
  threads_and_fences();
  Kokkos::finalize();
  return 0;
}
