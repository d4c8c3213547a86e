// Heat spreads over a plate that is cut into strips, one a rank. The last rank's strip is three
// times as tall as the others', so they wait for it. For any Kokkos from 3.4 to 5.
//
//   mpirun -np 4 stencil [SIDE [STEPS]]     a strip is SIDE cells wide, and as many tall
#include <Kokkos_Core.hpp>
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <utility>

#include "../arguments.hpp"

using Grid = Kokkos::View<double **, Kokkos::LayoutRight>;
using HostRow = Kokkos::View<double *, Kokkos::LayoutRight, Kokkos::HostSpace>;

// Rows 0 and rows + 1 are the neighbours' edges. The plate wraps around both ways.
struct Strip {
  int rank;
  int ranks;
  int rows;
  int columns;
  Grid now;
  Grid next;
  HostRow outgoing;
  HostRow incoming;
};

Strip make_strip(int side) {
  Strip strip;
  MPI_Comm_rank(MPI_COMM_WORLD, &strip.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &strip.ranks);
  strip.rows = strip.rank == strip.ranks - 1 ? 3 * side : side;
  strip.columns = side;
  strip.now = Grid("temperature", strip.rows + 2, side);
  strip.next = Grid("next temperature", strip.rows + 2, side);
  strip.outgoing = HostRow("outgoing edge", side);
  strip.incoming = HostRow("incoming edge", side);
  const Grid now = strip.now;
  Kokkos::parallel_for(
      "hot line", strip.rows, KOKKOS_LAMBDA(int row) { now(row + 1, side / 2) = 100.0; });
  return strip;
}

// Sends one row to the rank `direction` away, and fills another from the opposite side.
void shift_edge(const Strip &strip, int direction, int sent_row, int received_row) {
  const int to = (strip.rank + strip.ranks + direction) % strip.ranks;
  const int from = (strip.rank + strip.ranks - direction) % strip.ranks;
  Kokkos::deep_copy(strip.outgoing, Kokkos::subview(strip.now, sent_row, Kokkos::ALL));
  MPI_Sendrecv(strip.outgoing.data(), strip.columns, MPI_DOUBLE, to, 0, strip.incoming.data(),
               strip.columns, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  Kokkos::deep_copy(Kokkos::subview(strip.now, received_row, Kokkos::ALL), strip.incoming);
}

void diffuse(Strip &strip) {
  const Grid now = strip.now;
  const Grid next = strip.next;
  const int columns = strip.columns;
  Kokkos::parallel_for(
      "diffuse", Kokkos::RangePolicy<>(1, strip.rows + 1), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < columns; j++) {
          const int left = j > 0 ? j - 1 : columns - 1;
          const int right = j < columns - 1 ? j + 1 : 0;
          next(i, j) =
              0.2 * (now(i, j) + now(i - 1, j) + now(i + 1, j) + now(i, left) + now(i, right));
        }
      });
  std::swap(strip.now, strip.next);
}

double total_heat(const Strip &strip) {
  const Grid now = strip.now;
  const int columns = strip.columns;
  double heat = 0;
  Kokkos::parallel_reduce(
      "total heat", Kokkos::RangePolicy<>(1, strip.rows + 1),
      KOKKOS_LAMBDA(int i, double &sum) {
        for (int j = 0; j < columns; j++) {
          sum += now(i, j);
        }
      },
      heat);
  MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return heat;
}

bool simulate(int side, int steps) {
  Kokkos::Profiling::pushRegion("setup");
  Strip strip = make_strip(side);
  const double before = total_heat(strip);
  Kokkos::Profiling::popRegion();

  for (int step = 0; step < steps; step++) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::Profiling::pushRegion("halo");
    shift_edge(strip, +1, strip.rows, 0);
    shift_edge(strip, -1, 1, strip.rows + 1);
    Kokkos::Profiling::popRegion();
    diffuse(strip);
    Kokkos::Profiling::popRegion();
  }

  Kokkos::Profiling::pushRegion("check");
  const double after = total_heat(strip);
  Kokkos::Profiling::popRegion();
  const bool conserved = std::fabs(after - before) <= 1e-9 * before;
  if (strip.rank == 0) {
    std::printf("%d steps on %d ranks: heat %s, from %.9g to %.9g\n", steps, strip.ranks,
                conserved ? "conserved" : "NOT conserved", before, after);
  }
  return conserved;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  const int side = count_argument(argc, argv, 1, 512, 1 << 15);
  const int steps = count_argument(argc, argv, 2, 400, 1 << 30);
  int status = 2;
  if (side && steps && argc <= 3) {
    status = simulate(side, steps) ? 0 : 1;
  } else {
    std::fputs("usage: stencil [SIDE [STEPS]]\n", stderr);
  }
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
