/* Plants a NaN in element 37 of the View "u" in the third call of "update", and then an infinity in
 * element 4 of the five floats of "small". With the argument "host", code between two kernels
 * spoils "u" instead. Every NaN in what is allocated before that is a trap for the checker. */
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <limits>
#include <string>

namespace {

using Doubles = Kokkos::View<double *>;
const double not_a_number = std::numeric_limits<double>::quiet_NaN();

/* Leaves NaNs in freed memory, which a View that is not initialised may then get. */
void leave_garbage(int size) {
  Doubles garbage("garbage", size);
  Kokkos::deep_copy(garbage, not_a_number);
}

void run(bool by_host, int size) {
  leave_garbage(size);
  Doubles u(Kokkos::ViewAllocateWithoutInitializing("u"), size);
  Kokkos::View<float *> small("small", 5);
  Doubles none("none", 0);
  Doubles sixteen("sixteen", 16); // Kokkos reports the same size for both
  Kokkos::parallel_for("idle", 1, KOKKOS_LAMBDA(int){});
  for (int step = 1; step <= 4; step++) {
    Doubles temporary("u temporary", size);
    double planted = step == 3 && !by_host ? not_a_number : 37 + step;
    Kokkos::parallel_for( // the line of update
        "update", size, KOKKOS_LAMBDA(int i) { u(i) = i == 37 ? planted : i + step; });
    if (step == 3 && by_host) {
      u.data()[37] = not_a_number;
    }
  }
  float infinity = std::numeric_limits<float>::infinity();
  Kokkos::parallel_for(
      "overflow", 1, KOKKOS_LAMBDA(int) { small(4) = -infinity; });
  auto bad = Kokkos::create_mirror(Doubles("source", size));
  bad(size - 1) = not_a_number;
  Doubles copied("copied", size);
  Kokkos::deep_copy(copied, bad); // the line of the copy
}

} // namespace

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  run(argc > 1 && argv[1] == std::string("host"), argc > 2 ? std::stoi(argv[2]) : 100000);
  std::puts("done");
}
